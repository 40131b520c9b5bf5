#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <queue>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "rung/scheduler.hpp"

namespace rung {

struct PromotingHyperBandOptions {
  /// The result field that measures how long a trial has run.
  std::string time_attr = "training_iteration";
  /// The longest that a trial runs.
  double max_t = 100;
  /// The first rung.
  double grace_period = 1;
  /// One trial in this many is promoted from each rung.
  double reduction_factor = 4;
  /// Empty means the experiment's.
  Objective objective = Objective();
};

/// Asynchronous successive halving as Li et al. (2020) give it. A trial pauses at each rung, and
/// goes on whenever it is in the best `1 / reduction_factor` of those that have got there. Unlike
/// `AsyncHyperBand`, it lets no trial through for being early, and its trials must be able to save.
///
/// When nothing is left to start, the furthest goes on until one has reached `max_t`, and the rest
/// are stopped.
class PromotingHyperBand final : public Scheduler {
 public:
  explicit PromotingHyperBand(PromotingHyperBandOptions options = {});

  std::string name() const override { return "PromotingHyperBand"; }
  Value settings() const override;
  void setup(const MethodContext& context) override;
  std::vector<std::string> result_keys() const override;
  bool needs_checkpoints() const override { return true; }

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
  /// Minus the score, and the trial: the best comes first.
  using Entry = std::pair<double, TrialId>;

  struct Rung {
    double milestone = 0;
    /// Together, all that have been scored here. Their tops are on either side of the cut.
    std::priority_queue<Entry> promotable = {};
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> others = {};
    std::set<Entry> paused = {};
  };

  struct Climber {
    std::size_t rungs_scored = 0;
    /// Set from being told to pause until it goes on.
    std::optional<Entry> held = {};
  };

  const Climber& climber_of(TrialId trial) const {
    return climbers_.at(static_cast<std::size_t>(trial));
  }
  Climber& climber_of(TrialId trial) { return climbers_.at(static_cast<std::size_t>(trial)); }
  std::optional<std::size_t> rung_reached(const Climber& climber, double time) const;
  std::size_t places_among(std::size_t count) const;
  void take_off_rung(TrialId trial);

  PromotingHyperBandOptions options_;
  Objective objective_;
  std::vector<Rung> rungs_;
  /// By trial.
  std::vector<Climber> climbers_;
  bool has_finisher_ = false;
};

}  // namespace rung
