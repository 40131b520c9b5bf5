#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "rung/scheduler.hpp"
#include "runtime/rig.hpp"

namespace rung::rig {

using Actions = std::vector<SchedulerAction>;

/// What a `Scripted` scheduler does. Anything left out is as under FIFO.
struct Script {
  std::function<Decision(const TrialInfo&, const Result&, const TrialBoard&)> decide = {};
  std::function<Actions(const TrialInfo&, const Result&)> after_result = {};
  std::function<Actions(const CheckpointInfo&)> after_checkpoint = {};
  std::function<Actions(const TrialInfo&)> after_add = {};
  std::function<Actions(const TrialInfo&)> after_complete = {};
  std::function<Pick(const TrialBoard&)> pick = {};
  std::function<Actions(const TrialBoard&)> unblock = {};
  std::vector<std::string> keys = {};
  /// Gets a line for each event that the scheduler observes.
  Tape* tape = nullptr;
};

class Scripted final : public Scheduler {
 public:
  explicit Scripted(Script script) : script_(std::move(script)) {}

  std::string name() const override { return "scripted"; }
  std::vector<std::string> result_keys() const override { return script_.keys; }

  Decision decide(const TrialInfo& trial, const Result& result,
                  const TrialBoard& board) const override {
    return script_.decide ? script_.decide(trial, result, board) : Decision::Continue;
  }
  Actions act(const TrialBoard& /*board*/) const override { return due_; }
  Pick pick(const TrialBoard& board) const override {
    return script_.pick ? script_.pick(board) : Pick::usual();
  }
  Actions unblock(const TrialBoard& board) const override {
    return script_.unblock ? script_.unblock(board) : Actions();
  }

  void on_trial_add(const TrialInfo& trial) override {
    note("add", trial.id);
    follow(script_.after_add, trial);
  }
  void on_trial_start(const TrialInfo& trial) override { note("start", trial.id); }
  void on_result(const TrialInfo& trial, const Result& result, Decision decision) override {
    note(std::string(to_string(decision)), trial.id);
    follow(script_.after_result, trial, result);
  }
  void on_checkpoint(const TrialInfo& trial, const CheckpointInfo& checkpoint) override {
    note("checkpoint", trial.id);
    follow(script_.after_checkpoint, checkpoint);
  }
  void on_trial_pause(const TrialInfo& trial) override { note("pause", trial.id); }
  void on_trial_complete(const TrialInfo& trial) override {
    note("complete", trial.id);
    follow(script_.after_complete, trial);
  }
  void on_trial_error(const TrialInfo& trial) override {
    note(trial.is_finished() ? "error" : "retry", trial.id);
  }
  void on_action(const SchedulerAction& action) override {
    note(action.note.is_null() ? "action" : action.note.text(), action.trial);
    if (!due_.empty()) {
      due_.erase(due_.begin());
    }
  }

 private:
  void note(const std::string& what, TrialId trial) const {
    if (script_.tape != nullptr) {
      script_.tape->add(what, trial);
    }
  }

  template <class Rule, class... Args>
  void follow(const Rule& rule, const Args&... args) {
    for (SchedulerAction& action : rule ? rule(args...) : Actions()) {
      due_.push_back(std::move(action));
    }
  }

  Script script_;
  Actions due_;
};

/// A rule for `Script::decide`: this answer at one step of every trial.
inline auto decide_at(std::int64_t step, Decision decision) {
  return [=](const TrialInfo&, const Result& result, const TrialBoard&) {
    return result.step() == step ? decision : Decision::Continue;
  };
}

/// A rule for `Script::after_result`: these actions after one step of one trial.
inline auto act_at(TrialId id, std::int64_t step, Actions actions) {
  return [=, actions = std::move(actions)](const TrialInfo& trial, const Result& result) {
    return trial.id == id && result.step() == step ? actions : Actions();
  };
}

}  // namespace rung::rig
