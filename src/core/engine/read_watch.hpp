#pragma once

#include <memory>
#include <vector>

#include "core/engine/events.hpp"
#include "rung/space.hpp"

namespace rung::detail {

/// Notices parameters that the search varies and that no trial reads.
class ReadWatch {
 public:
  explicit ReadWatch(Space space);

  /// The config, telling this watch what is read from it on any thread.
  Config watched(const Config& config) const;

  /// An attempt ran from scratch to its end with this config.
  void count_chance(const Config& config);

  /// A parameter is due when twenty trials have passed it over, or at the end of the run.
  std::vector<event::Warned> take_due(bool is_last_chance);

 private:
  class Reads;
  struct Chances {
    int count = 0;
    Config example;
  };

  Space space_;
  std::shared_ptr<Reads> reads_;
  /// By varied path.
  std::vector<Chances> chances_;
};

}  // namespace rung::detail
