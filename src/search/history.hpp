#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "rung/objective.hpp"
#include "rung/trial_info.hpp"
#include "search/unit_cube.hpp"

namespace rung::detail {

/// What a trial has come to.
struct Outcome {
  /// One for each objective, lower being better. Empty if it failed, or gave no finite ones.
  std::vector<double> losses = {};
  /// The sum over the constraints.
  double violation = 0;
  /// How far it got before it was stopped or paused, on a coarse logarithmic scale. Unset if it ran
  /// to its end.
  std::optional<int> fidelity = {};

  bool is_sound() const { return !losses.empty(); }
};

struct Observation {
  Point point;
  /// Unset while it is pending.
  std::optional<Outcome> outcome = {};
};

/// The trials that a searcher knows of, in the order in which it heard of them.
class History {
 public:
  History(UnitCube cube, std::vector<Objective> objectives, std::vector<Constraint> constraints,
          std::string time_attr);

  const UnitCube& cube() const { return cube_; }
  std::size_t num_objectives() const { return objectives_.size(); }
  std::span<const Observation> observations() const { return observations_; }
  /// The places of those that have an outcome, in the order in which they first had one.
  std::span<const std::size_t> observed() const { return observed_; }
  std::size_t num_sound() const { return num_sound_; }

  /// Whether it is sound and feasible, and got as far as any: only then do its losses tell all.
  bool is_comparable(std::size_t place) const;
  /// Sound before failed, then by violation, by fidelity, by the first loss and by place. Under
  /// successive halving a trial that got further has beaten those that were stopped sooner, so
  /// losses are compared only at one fidelity.
  bool is_better(std::size_t one, std::size_t other) const;
  /// The first `count` of `observed` in that order.
  std::vector<std::size_t> best(std::size_t count) const;

  /// Returns its point. A trial that is added again keeps what it has come to under its old config.
  const Point& add(TrialId trial, const Config& config);
  void report(TrialId trial, const Result& result);
  void pause(TrialId trial);
  void end(TrialId trial, const Result& last_result, StopReason reason);

 private:
  struct Live {
    std::size_t place = 0;
    /// Of its latest result that had the objectives.
    std::optional<Outcome> latest = {};
    bool has_missed_a_constraint = false;
  };

  void settle(std::size_t place, Outcome outcome);
  int fidelity_of(const Outcome& outcome) const {
    return outcome.fidelity.value_or(highest_fidelity_);
  }

  UnitCube cube_;
  std::vector<Objective> objectives_;
  std::vector<Constraint> constraints_;
  std::string time_attr_;

  std::vector<Observation> observations_;
  std::vector<std::size_t> observed_;
  std::unordered_map<TrialId, Live> live_;
  std::size_t num_sound_ = 0;
  int highest_fidelity_ = std::numeric_limits<int>::min();
};

}  // namespace rung::detail
