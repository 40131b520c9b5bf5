#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rung/method.hpp"
#include "rung/trial_info.hpp"

namespace rung {

/// The answer to a result.
enum class Decision {
  Continue,
  Stop,
  /// Checkpoint and give up the slot. A trial that cannot save fails.
  Pause,
  /// Pause if the trial can save, and otherwise continue.
  Yield,
  /// Pause if the trial can save, and otherwise stop. `on_result` is told which of the two it was.
  PauseOrStop,
};

std::string_view to_string(Decision decision);

/// An order for any trial. A running trial follows it at its next report.
struct SchedulerAction {
  enum class Kind { Pause, Resume, Stop, Checkpoint, Restart, Pin, Unpin };

  static SchedulerAction pause(TrialId trial) { return {.kind = Kind::Pause, .trial = trial}; }
  /// Moves a paused trial to the queue, or withdraws a pause that has not happened yet.
  static SchedulerAction resume(TrialId trial) { return {.kind = Kind::Resume, .trial = trial}; }
  static SchedulerAction stop(TrialId trial) { return {.kind = Kind::Stop, .trial = trial}; }
  static SchedulerAction checkpoint(TrialId trial) {
    return {.kind = Kind::Checkpoint, .trial = trial};
  }
  /// Queues the trial to go on with a new config from any trial's checkpoint, whose iteration and
  /// time totals it takes over, or from scratch. The checkpoint is kept while it is needed.
  static SchedulerAction restart(TrialId trial, std::optional<CheckpointId> from, Config config) {
    return {.kind = Kind::Restart, .trial = trial, .from = from, .config = std::move(config)};
  }
  /// Keeps a checkpoint from being pruned, until `unpin`.
  static SchedulerAction pin(CheckpointId id) {
    return {.kind = Kind::Pin, .trial = id.trial, .from = id};
  }
  static SchedulerAction unpin(CheckpointId id) {
    return {.kind = Kind::Unpin, .trial = id.trial, .from = id};
  }

  Kind kind = Kind::Stop;
  TrialId trial = 0;
  std::optional<CheckpointId> from = {};
  Config config = {};
  /// Stored, and handed back to `on_action`.
  Value note = {};
};

/// Which trial takes a free slot.
struct Pick {
  enum class Kind { Usual, LeavePaused, Trial, Nothing };

  /// The first queued trial, else a new one, else the one that has been paused longest.
  static Pick usual() { return {.kind = Kind::Usual}; }
  /// As usual, but a paused trial waits for `SchedulerAction::resume`.
  static Pick leave_paused() { return {.kind = Kind::LeavePaused}; }
  /// This queued or paused trial.
  static Pick only(TrialId trial) { return {.kind = Kind::Trial, .trial = trial}; }
  static Pick nothing() { return {.kind = Kind::Nothing}; }

  Kind kind = Kind::Usual;
  TrialId trial = 0;
};

/// All trials of the run, valid during the call that receives it. Only rung implements it: it will
/// gain members.
class TrialBoard {
 public:
  virtual ~TrialBoard() = default;

  /// Ids run from 0 to `size() - 1`.
  virtual std::int64_t size() const = 0;
  virtual const TrialInfo& trial(TrialId id) const = 0;
  virtual std::int64_t count(TrialStatus status) const = 0;
  /// Queued and paused trials come in the order in which they would start.
  virtual std::vector<TrialId> ids(TrialStatus status) const = 0;
  /// Trials are created only when a slot is free; this says whether any are still to be.
  virtual bool more_to_come() const = 0;

  /// Whether some trial could use a slot that was given up.
  bool any_waiting() const {
    return more_to_come() || count(TrialStatus::Pending) + count(TrialStatus::Paused) > 0;
  }
};

/// Decides which trials go on. See `Method` for the rules. It is called while other trials wait to
/// report, so it should be quick.
///
/// If its `settings` have a `time_attr`, that field says how far a trial has got, for the searcher
/// and for the ranking too. Otherwise `training_iteration` does.
class Scheduler : public Method {
 public:
  /// Asked once for each step: not again when a trial repeats steps from a checkpoint, and not for
  /// a result that ends the trial anyway. The result may lack any field.
  virtual Decision decide(const TrialInfo& trial, const Result& result,
                          const TrialBoard& board) const = 0;

  /// Whether a `Stop` for this result means that the trial has run its full length. It then ends
  /// with `StopReason::MaxT`, and does not rank as rejected.
  virtual bool is_at_max_t(const Result& /*result*/) const { return false; }

  /// Asked after the observers have seen something, and again until it returns nothing. Strike an
  /// action off in `on_action`. Orders for a finished trial have no effect.
  virtual std::vector<SchedulerAction> act(const TrialBoard& /*board*/) const { return {}; }

  virtual Pick pick(const TrialBoard& /*board*/) const { return Pick::usual(); }

  /// Asked once when nothing runs and nothing can start. Unless these actions let a trial start,
  /// the run ends with `EndReason::Stalled`.
  virtual std::vector<SchedulerAction> unblock(const TrialBoard& /*board*/) const { return {}; }

  /// The result fields that it relies on, so that a misspelt one gets a warning.
  virtual std::vector<std::string> result_keys() const { return {}; }

  /// If true, a trainable that is known not to save is refused before anything starts.
  virtual bool needs_checkpoints() const { return false; }

  /// Asked when every trial has ended: why it has had no effect, if the user should know.
  virtual std::optional<std::string> closing_warning() const { return std::nullopt; }

  /// A trial joined the queue: a new one, or a retry after `on_trial_error`.
  virtual void on_trial_add(const TrialInfo& /*trial*/) {}
  /// It took a slot. Carrying on after an interruption does not count.
  virtual void on_trial_start(const TrialInfo& /*trial*/) {}
  virtual void on_result(const TrialInfo& /*trial*/, const Result& /*result*/,
                         Decision /*decision*/) {}
  virtual void on_checkpoint(const TrialInfo& /*trial*/, const CheckpointInfo& /*checkpoint*/) {}
  virtual void on_trial_pause(const TrialInfo& /*trial*/) {}
  /// It ended without an error. Its `last_result` is new to the scheduler if that result itself
  /// ended it.
  virtual void on_trial_complete(const TrialInfo& /*trial*/) {}
  /// An attempt failed. The status is `Error` if there will be no retry.
  virtual void on_trial_error(const TrialInfo& /*trial*/) {}
  virtual void on_action(const SchedulerAction& /*action*/) {}
};

using AnyScheduler = AnyMethod<Scheduler>;

}  // namespace rung
