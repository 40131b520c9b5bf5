#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "rung/detail/halving.hpp"
#include "rung/number.hpp"
#include "rung/scheduler.hpp"

namespace rung {

struct HyperBandOptions {
  /// The result field that measures how long a trial has run.
  std::string time_attr = "training_iteration";
  /// The longest that a trial runs, from which the brackets are planned. Unset, they are planned
  /// for the stop criterion's bound or for 81, and survivors run to that bound or to their own end;
  /// a class that has no bound is stopped at 81.
  std::optional<double> max_t = {};
  /// No trial is cut sooner. Raise it if time counts in the thousands.
  Number grace_period = 1;
  /// One trial in this many survives each cut.
  Number reduction_factor = 3;
  /// Whether to stop the survivors at `max_t`.
  bool stop_last_trials = true;
  /// Empty means the experiment's.
  Objective objective = Objective();
};

/// Synchronous HyperBand (Li et al. 2018), with Ray Tune's brackets. The trials of a bracket pause
/// at a milestone until all are there, and the best go on. They must be able to save.
class HyperBand final : public Scheduler {
 public:
  explicit HyperBand(HyperBandOptions options = {});

  std::string name() const override { return "HyperBand"; }
  Value settings() const override;
  void setup(const MethodContext& context) override;
  std::vector<std::string> result_keys() const override;
  bool needs_checkpoints() const override { return true; }
  std::optional<std::string> closing_warning() const override;
  bool is_at_max_t(const Result& result) const override;

  Decision decide(const TrialInfo& trial, const Result& result,
                  const TrialBoard& board) const override;
  std::vector<SchedulerAction> act(const TrialBoard& board) const override;
  Pick pick(const TrialBoard& /*board*/) const override { return Pick::leave_paused(); }
  std::vector<SchedulerAction> unblock(const TrialBoard& board) const override;

  void on_trial_add(const TrialInfo& trial) override;
  void on_result(const TrialInfo& trial, const Result& result, Decision decision) override;
  void on_trial_complete(const TrialInfo& trial) override;
  void on_trial_error(const TrialInfo& trial) override;
  void on_action(const SchedulerAction& action) override;

 private:
  struct Member {
    std::int64_t cuts_survived = 0;
    /// The latest, or that at the milestone.
    std::optional<double> score = {};
    bool is_infeasible = false;
    bool has_arrived = false;
  };

  struct Bracket {
    std::int64_t cuts = 0;
    /// How many more trials it takes.
    double room = 0;
    std::map<TrialId, Member> members = {};
    std::size_t arrived = 0;
  };

  double size_after(std::int64_t cuts, std::int64_t cuts_made) const;
  void add_cut(const Bracket& bracket, std::vector<SchedulerAction>& actions) const;
  void remove(TrialId trial);
  void update(std::int64_t number);

  HyperBandOptions options_;
  detail::TimeLimit limit_;
  /// The length that the brackets are planned for.
  double planned_t_;
  Objective objective_;
  std::vector<Constraint> constraints_;
  bool has_compared_ = false;
  /// How many brackets a band has in Ray's count, and how many of those start after `grace_period`.
  double brackets_counted_ = 0;
  std::int64_t brackets_used_ = 0;

  std::map<std::int64_t, Bracket> brackets_;
  std::int64_t newest_ = -1;
  std::unordered_map<TrialId, std::int64_t> bracket_of_;
  /// The brackets in which every trial has reached the milestone.
  std::set<std::int64_t> assembled_;
};

}  // namespace rung
