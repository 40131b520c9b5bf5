#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rung/rung.hpp"

// Methods that use the parts of the interfaces which the built-in ones do not.

namespace rung::test {

/// Pauses every trial at steps 2, 4, 8, ... and lets the better half of a full rung go on.
class Halving final : public Scheduler {
 public:
  std::string name() const override { return "halving"; }
  void setup(const MethodContext& context) override { objective_ = context.objective; }
  Pick pick(const TrialBoard& /*board*/) const override { return Pick::leave_paused(); }

  Decision decide(const TrialInfo& /*trial*/, const Result& result,
                  const TrialBoard& /*board*/) const override {
    const std::int64_t step = result.step();
    return step > 1 && (step & (step - 1)) == 0 ? Decision::Pause : Decision::Continue;
  }

  std::vector<SchedulerAction> unblock(const TrialBoard& board) const override {
    std::vector<TrialId> ids = board.ids(TrialStatus::Paused);
    std::ranges::sort(ids, outranks, [&](TrialId id) {
      return objective_.score(board.trial(id).last_result).value_or(std::nan(""));
    });
    std::vector<SchedulerAction> actions;
    actions.reserve(ids.size());
    for (const TrialId id : ids) {
      actions.push_back(2 * actions.size() < ids.size() ? SchedulerAction::resume(id)
                                                        : SchedulerAction::stop(id));
    }
    return actions;
  }

 private:
  Objective objective_;
};

/// Trials take turns. The leader's checkpoint is pinned, and stragglers restart from it.
class Imitation final : public Scheduler {
 public:
  std::string name() const override { return "imitation"; }
  void setup(const MethodContext& context) override { objective_ = context.objective; }

  Decision decide(const TrialInfo& /*trial*/, const Result& result,
                  const TrialBoard& /*board*/) const override {
    return result.step() % 3 == 0 ? Decision::Yield : Decision::Continue;
  }

  std::vector<SchedulerAction> act(const TrialBoard& /*board*/) const override { return wanted_; }
  void on_action(const SchedulerAction& /*action*/) override { wanted_.erase(wanted_.begin()); }

  void on_result(const TrialInfo& trial, const Result& result, Decision /*decision*/) override {
    if (result.step() == 2) {
      wanted_.push_back(SchedulerAction::checkpoint(trial.id));
    } else if (result.step() == 5 && leader_ && leader_->id.trial != trial.id) {
      wanted_.push_back(
          SchedulerAction::restart(trial.id, leader_->id, leader_config_.with("copy", true)));
    }
  }

  void on_checkpoint(const TrialInfo& trial, const CheckpointInfo& checkpoint) override {
    const auto score = [&](const CheckpointInfo& of) {
      return objective_.score(of.result).value_or(std::nan(""));
    };
    if (!leader_ || outranks(score(checkpoint), score(*leader_))) {
      wanted_.push_back(SchedulerAction::pin(checkpoint.id));
      if (leader_) {
        wanted_.push_back(SchedulerAction::unpin(leader_->id));
      }
      leader_ = checkpoint;
      leader_config_ = trial.config;
    }
  }

 private:
  Objective objective_;
  std::optional<CheckpointInfo> leader_;
  Config leader_config_;
  std::vector<SchedulerAction> wanted_;
};

/// Gives every kind of order to any trial at random, a limited number of times.
class Meddler final : public Scheduler {
 public:
  std::string name() const override { return "meddler"; }
  void setup(const MethodContext& context) override { seed_ = context.seed; }

  Decision decide(const TrialInfo& /*trial*/, const Result& /*result*/,
                  const TrialBoard& /*board*/) const override {
    const std::uint64_t roll = dice("decide").below(20);
    return roll < 4 ? static_cast<Decision>(roll) : Decision::Continue;
  }

  std::vector<SchedulerAction> act(const TrialBoard& board) const override {
    Random random = dice("act");
    if (actions_ >= 60 || random.below(3) != 0) {
      return {};
    }
    const auto any_trial = [&] {
      return static_cast<TrialId>(random.below(static_cast<std::uint64_t>(board.size())));
    };
    const TrialId id = any_trial();
    const std::vector<CheckpointInfo>& kept = board.trial(any_trial()).checkpoints;
    const auto from = kept.empty() ? std::nullopt : std::optional(kept.front().id);
    switch (random.below(8)) {
      case 0: return {SchedulerAction::pause(id)};
      case 1: return {SchedulerAction::resume(id)};
      case 2: return {SchedulerAction::stop(id)};
      case 3: return {SchedulerAction::checkpoint(id)};
      case 4: return {from ? SchedulerAction::pin(*from) : SchedulerAction::resume(id)};
      case 5: return {from ? SchedulerAction::unpin(*from) : SchedulerAction::pause(id)};
      default: return {SchedulerAction::restart(id, from, {{"round", actions_}})};
    }
  }

  Pick pick(const TrialBoard& board) const override {
    const std::vector<TrialId> paused = board.ids(TrialStatus::Paused);
    return !paused.empty() && dice("pick").below(2) == 0 ? Pick::only(paused.back())
                                                         : Pick::usual();
  }

  void on_trial_start(const TrialInfo& /*trial*/) override { ++seen_; }
  void on_result(const TrialInfo& /*trial*/, const Result& /*result*/, Decision /*told*/) override {
    ++seen_;
  }
  void on_action(const SchedulerAction& /*action*/) override {
    ++seen_;
    ++actions_;
  }

 private:
  Random dice(std::string_view purpose) const {
    return Random(derive_seed(derive_seed(seed_, purpose), seen_));
  }

  std::uint64_t seed_ = 0;
  std::uint64_t seen_ = 0;
  int actions_ = 0;
};

/// Its draws depend on everything that it has heard, and it waits while three trials are out.
class Listener final : public Searcher {
 public:
  std::string name() const override { return "listener"; }
  void setup(const MethodContext& context) override { space_ = context.space; }

  Suggestion suggest(const SearchRequest& request) const override {
    if (out_.size() >= 3) {
      return Suggestion::wait();
    }
    return request.index >= 20
               ? Suggestion::exhausted()
               : Suggestion::of(space_.sample(heard_ ^ request.seed), request.index);
  }

  void on_trial_add(TrialId trial, const Config& /*config*/, const Value& note) override {
    out_.insert(trial);
    heard_ = derive_seed(heard_, to_string(note));
  }
  void on_result(TrialId /*trial*/, const Result& result) override {
    heard_ = derive_seed(heard_, static_cast<std::uint64_t>(result.step()));
  }
  void on_trial_end(TrialId trial, const Result& /*last*/, StopReason reason) override {
    out_.erase(trial);
    heard_ = derive_seed(heard_, to_string(reason));
  }

 private:
  Space space_;
  std::set<TrialId> out_;
  std::uint64_t heard_ = 0;
};

/// Counts its suggestions as it makes them, as a wrapped library would.
class BlackBox final : public Searcher {
 public:
  explicit BlackBox(bool saves_state) : saves_state_(saves_state) {}

  std::string name() const override { return "black box"; }
  void setup(const MethodContext& context) override { space_ = context.space; }

  Suggestion suggest(const SearchRequest& /*request*/) const override {
    return Suggestion::of(space_.sample(++state_));
  }
  void on_trial_end(TrialId /*trial*/, const Result& /*last*/, StopReason /*reason*/) override {
    state_ += 100;
  }

  std::optional<std::string> save_state() const override {
    return saves_state_ ? std::optional(std::to_string(state_)) : std::nullopt;
  }
  void load_state(std::string_view state) override { state_ = std::stoull(std::string(state)); }

 private:
  bool saves_state_;
  Space space_;
  mutable std::uint64_t state_ = 0;
};

}  // namespace rung::test
