#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <optional>
#include <queue>
#include <set>
#include <string>
#include <vector>

#include "rung/detail/halving.hpp"
#include "rung/number.hpp"
#include "rung/scheduler.hpp"

namespace rung {

struct PromotingHyperBandOptions {
  /// The result field that measures how long a trial has run.
  std::string time_attr = "training_iteration";
  /// The longest that a trial runs. Unset, a trial runs to its own end or to the stop criterion;
  /// a class that has no bound there is stopped at 100.
  std::optional<double> max_t = {};
  /// The first rung.
  Number grace_period = 1;
  /// One trial in this many is promoted from each rung.
  Number reduction_factor = 4;
  /// Empty means the experiment's.
  Objective objective = Objective();
};

/// Asynchronous successive halving as Li et al. (2020) give it. A trial pauses at each rung, and
/// goes on whenever it is in the best `1 / reduction_factor` of those that have got there. Unlike
/// `AsyncHyperBand`, it lets no trial through for being early, and its trials must be able to save.
///
/// When nothing is left to start, the furthest goes on until one has run its full length, and the
/// rest are stopped.
class PromotingHyperBand final : public Scheduler {
 public:
  explicit PromotingHyperBand(PromotingHyperBandOptions options = {});

  std::string name() const override { return "PromotingHyperBand"; }
  Value settings() const override;
  void setup(const MethodContext& context) override;
  std::vector<std::string> result_keys() const override;
  bool needs_checkpoints() const override { return true; }
  std::optional<std::string> closing_warning() const override;
  bool is_at_max_t(const Result& result) const override;

  Decision decide(const TrialInfo& trial, const Result& result,
                  const TrialBoard& board) const override;
  Pick pick(const TrialBoard& board) const override;
  std::vector<SchedulerAction> unblock(const TrialBoard& board) const override;

  void on_trial_add(const TrialInfo& trial) override;
  void on_trial_start(const TrialInfo& trial) override { take_off_rung(trial.id); }
  void on_result(const TrialInfo& trial, const Result& result, Decision decision) override;
  void on_trial_pause(const TrialInfo& trial) override;
  void on_trial_complete(const TrialInfo& trial) override;
  void on_trial_error(const TrialInfo& trial) override { take_off_rung(trial.id); }
  void on_action(const SchedulerAction& action) override { take_off_rung(action.trial); }

 private:
  /// The best comes first.
  struct Entry {
    bool is_infeasible = false;
    double loss = 0;
    TrialId trial = 0;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  struct Rung {
    double milestone = 0;
    /// Together, all that have been scored here. Their tops are on either side of the cut.
    std::priority_queue<Entry> promotable = {};
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> others = {};
    std::set<Entry> paused = {};
  };

  struct TrialState {
    std::size_t rungs_scored = 0;
    /// Set from being told to pause until it goes on.
    std::optional<Entry> held = {};
  };

  const TrialState& state_of(TrialId trial) const {
    return states_.at(static_cast<std::size_t>(trial));
  }
  TrialState& state_of(TrialId trial) { return states_.at(static_cast<std::size_t>(trial)); }
  std::optional<std::size_t> rung_reached(const TrialState& state, double time) const;
  Entry entry_of(const TrialInfo& trial, const Result& result, double score) const;
  std::size_t places_among(std::size_t count) const;
  void take_off_rung(TrialId trial);

  PromotingHyperBandOptions options_;
  detail::TimeLimit limit_;
  Objective objective_;
  std::vector<Constraint> constraints_;
  std::optional<double> latest_time_;
  std::vector<Rung> rungs_;
  /// Indexed by trial id.
  std::vector<TrialState> states_;
  /// Whether a trial has run its full length, and whether one that can win has.
  bool has_ended_whole_ = false;
  bool has_finisher_ = false;
};

}  // namespace rung
