#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "rung/scheduler.hpp"

namespace rung::test {

/// Makes the calls to a scheduler that the engine would, with no engine.
class Driver final : public TrialBoard {
 public:
  explicit Driver(const AnyScheduler& scheduler, Objective objective = maximize("score"),
                  std::uint64_t seed = 0)
      : scheduler_(scheduler.make()) {
    scheduler_->setup({.objective = std::move(objective), .seed = seed});
  }

  void add(TrialId id) {
    TrialInfo& trial = trials_[id];
    trial.id = id;
    trial.status = TrialStatus::Pending;
    scheduler_->on_trial_add(trial);
  }

  /// Adds the trial if it is new.
  Decision report(TrialId id, const Result& result) {
    if (!trials_.contains(id)) {
      add(id);
    }
    TrialInfo& trial = trials_.at(id);
    trial.status = TrialStatus::Running;
    trial.last_result = result;
    const Decision decision = scheduler_->decide(trial, result, *this);
    scheduler_->on_result(trial, result, decision);
    if (decision == Decision::Pause || decision == Decision::Yield) {
      trial.status = TrialStatus::Paused;
      scheduler_->on_trial_pause(trial);
    }
    return decision;
  }

  Decision report(TrialId id, double time, double score) {
    return report(id, {{"training_iteration", time}, {"score", score}});
  }

  void complete(TrialId id, const Result& last_result) {
    TrialInfo& trial = trials_.at(id);
    trial.status = TrialStatus::Terminated;
    trial.last_result = last_result;
    scheduler_->on_trial_complete(trial);
  }

  void fail(TrialId id, bool will_retry) {
    TrialInfo& trial = trials_.at(id);
    trial.status = will_retry ? TrialStatus::Pending : TrialStatus::Error;
    scheduler_->on_trial_error(trial);
  }

  std::int64_t size() const override { return std::ssize(trials_); }
  const TrialInfo& trial(TrialId id) const override { return trials_.at(id); }
  std::int64_t count(TrialStatus status) const override { return std::ssize(ids(status)); }
  bool more_to_come() const override { return false; }

  std::vector<TrialId> ids(TrialStatus status) const override {
    std::vector<TrialId> found;
    for (const auto& [id, trial] : trials_) {
      if (trial.status == status) {
        found.push_back(id);
      }
    }
    return found;
  }

 private:
  std::unique_ptr<Scheduler> scheduler_;
  std::map<TrialId, TrialInfo> trials_;
};

}  // namespace rung::test
