#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/engine/events.hpp"
#include "rung/experiment.hpp"

namespace rung::detail {

/// Notices result fields that an experiment relies on and that no trial reports.
class KeyWatch {
 public:
  KeyWatch(const Experiment& experiment, const Scheduler& scheduler);

  void see(const Result& result, double time);
  /// A trial has run to its end.
  void see_end() { has_seen_end_ = true; }

  /// A key that looks misspelt is due at once. Others may only be reported now and then, so they
  /// get until the hundredth result, a minute after the first, or the end of the run. An
  /// objective that steers no trial may come only with a last result, so it also waits for one.
  std::vector<event::Warned> take_due(double time, bool is_last_chance);

 private:
  struct Wanted {
    std::string key;
    std::string role;
    bool steers_trials = true;
    bool looks_misspelt = false;
  };

  void want(const std::string& key, std::string role, bool steers_trials = true);

  std::vector<Wanted> missing_;
  /// The keys reported so far, kept twice: in order of appearance, and for fast lookup.
  std::vector<std::string> seen_;
  std::set<std::string, std::less<>> is_seen_;
  std::int64_t results_ = 0;
  double first_time_ = 0;
  bool has_seen_end_ = false;
};

}  // namespace rung::detail
