#include "core/engine/checkpoint_rules.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <iterator>
#include <span>

#include "core/base/config_access.hpp"
#include "core/base/paths.hpp"
#include "core/base/result_access.hpp"
#include "core/engine/outcome.hpp"

namespace rung::detail {
namespace {

constexpr double most_unsaved_seconds = 600;

/// Best first, and the newest among equals.
void rank_for_retention(std::vector<const CheckpointInfo*>& checkpoints,
                        const Experiment& experiment) {
  const Objective& rank_by = experiment.checkpoints.rank_by;
  const Objective& by = rank_by.empty() ? experiment.objective : rank_by;
  const bool is_by_objective = by.metric == experiment.objective.metric;
  const auto score_of = [&](const CheckpointInfo* checkpoint) {
    return is_by_objective && breaks_constraint(checkpoint->result, experiment.constraints)
               ? std::nan("")
               : by.score(checkpoint->result).value_or(std::nan(""));
  };
  std::ranges::sort(checkpoints, [&](const CheckpointInfo* one, const CheckpointInfo* other) {
    return outranks(score_of(one), score_of(other)) ||
           (!outranks(score_of(other), score_of(one)) && one->id > other->id);
  });
}

}  // namespace

bool is_checkpoint_due(const CheckpointOptions& options, const TrialState& state,
                       const Result& result, bool ends_trial) {
  const Totals& totals = stamp_of(result).totals;
  const std::int64_t every = options.every_iterations;
  // Crossing a multiple, not landing on it: a trial may count in strides, or lack a saver just
  // then.
  return (every > 0 && totals.iteration / every > state.saved_iteration / every) ||
         (options.every_seconds &&
          totals.seconds - state.saved_seconds >= *options.every_seconds) ||
         (options.at_end && ends_trial) ||
         (state.must_save && result.step() >= state.judged_step) ||
         result.number("should_checkpoint").value_or(0) > 0;
}

bool is_backup_due(const CheckpointOptions& options, const TrialState& state,
                   const Result& result) {
  return !options.every_seconds &&
         stamp_of(result).totals.seconds - state.saved_seconds >= most_unsaved_seconds;
}

bool may_be_last(const Result& result, double seconds_saving) {
  std::int64_t leading = result.step();
  while (leading >= 100 && leading % 10 == 0) {
    leading /= 10;
  }
  return leading < 100 || std::has_single_bit(static_cast<std::uint64_t>(result.step())) ||
         seconds_saving < 2 + (0.1 * stamp_of(result).seconds_since_restore);
}

bool names_iteration(const Config& config, const Result& result) {
  const Value iteration = stamp_of(result).totals.iteration;
  return std::ranges::any_of(leaves(ConfigAccess::peek(config)),
                             [&](const Field& leaf) { return leaf.value == iteration; });
}

std::optional<std::int64_t> own_length_of(const TrialInfo& trial) {
  if (trial.stop_reason != StopReason::Completed || trial.last_result.empty()) {
    return std::nullopt;
  }
  return stamp_of(trial.last_result).totals.iteration;
}

std::vector<event::Pruned> surplus_checkpoints(const Experiment& experiment, const Ledger& ledger,
                                               TrialId trial, bool is_beaten) {
  const CheckpointOptions& options = experiment.checkpoints;
  const TrialInfo& info = ledger.trial(trial);
  const std::vector<std::int64_t>& spare = ledger.state(trial).spare_checkpoints;
  if (spare.empty() && std::ssize(info.checkpoints) <= options.keep.value_or(INT_MAX)) {
    return {};
  }
  std::vector<event::Pruned> surplus;
  const auto give_up = [&](const CheckpointInfo& checkpoint) {
    surplus.push_back({.index = checkpoint.id.index, .path = checkpoint.path});
  };
  const auto is_in_use = [&](const CheckpointInfo& checkpoint) {
    return ledger.is_held(checkpoint.id) || checkpoint.path == options.restore;
  };
  const CheckpointInfo* judged = outcome_checkpoint(info, goal_of(experiment));
  std::vector<const CheckpointInfo*> asked_for;
  for (const CheckpointInfo& checkpoint : info.checkpoints) {
    const bool is_newest = &checkpoint == &info.checkpoints.back();
    // A failed trial's is worth its room only if it holds much training.
    const bool is_wanted =
        info.status == TrialStatus::Error
            ? is_newest && stamp_of(checkpoint.result).totals.seconds >= most_unsaved_seconds
            : (is_newest && !info.is_finished()) || (&checkpoint == judged && !is_beaten);
    if (std::ranges::count(spare, checkpoint.id.index) == 0) {
      asked_for.push_back(&checkpoint);
    } else if (!is_wanted && !is_in_use(checkpoint)) {
      give_up(checkpoint);
    }
  }
  if (!options.keep || std::ssize(asked_for) <= *options.keep) {
    return surplus;
  }
  const CheckpointInfo* newest = asked_for.back();
  rank_for_retention(asked_for, experiment);
  for (const CheckpointInfo* checkpoint :
       std::span(asked_for).subspan(static_cast<std::size_t>(*options.keep))) {
    if (checkpoint != newest && checkpoint != judged && !is_in_use(*checkpoint)) {
      give_up(*checkpoint);
    }
  }
  return surplus;
}

}  // namespace rung::detail
