#include "engine/checkpoint_rules.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "api/result_access.hpp"

namespace rung::detail {

bool is_checkpoint_due(const CheckpointOptions& options, const Course& course, const Result& result,
                       bool ends_trial) {
  const Totals& totals = stamp_of(result).totals;
  const std::int64_t every = options.every_iterations;
  // Crossing a multiple, not landing on it: a trial may count in strides, or lack a saver just
  // then.
  return (every > 0 && totals.iteration / every > course.saved_iteration / every) ||
         (options.every_seconds &&
          totals.seconds - course.saved_seconds >= *options.every_seconds) ||
         (options.at_end && ends_trial) ||
         (course.must_save && result.step() >= course.judged_step) ||
         result.number("should_checkpoint").value_or(0) > 0;
}

std::vector<event::Pruned> surplus_checkpoints(const Experiment& experiment, const Ledger& ledger,
                                               TrialId trial) {
  const CheckpointOptions& options = experiment.checkpoints;
  const Objective& rank_by = options.rank_by.empty() ? experiment.objective : options.rank_by;
  const std::vector<CheckpointInfo>& all = ledger.trial(trial).checkpoints;
  const std::vector<std::int64_t>& spare = ledger.course(trial).spare_checkpoints;
  const std::int64_t keep = options.keep ? *options.keep : std::ssize(all);
  if (std::ssize(all) <= keep && spare.empty()) {
    return {};
  }
  const auto score_of = [&](const CheckpointInfo* checkpoint) {
    return rank_by.score(checkpoint->result).value_or(std::nan(""));
  };
  std::vector<const CheckpointInfo*> ranked(all.size());
  std::ranges::transform(all, ranked.begin(), [](const CheckpointInfo& each) { return &each; });
  std::ranges::sort(ranked, [&](const CheckpointInfo* one, const CheckpointInfo* other) {
    return outranks(score_of(one), score_of(other)) ||
           (!outranks(score_of(other), score_of(one)) && one->id > other->id);
  });
  std::vector<event::Pruned> surplus;
  const CheckpointInfo* judged = outcome_checkpoint(ledger.trial(trial), goal_of(experiment));
  std::int64_t kept = 0;
  for (const CheckpointInfo* candidate : ranked) {
    const CheckpointInfo& checkpoint = *candidate;
    const bool is_needed = candidate == &all.back() || candidate == judged ||
                           candidate == ranked.front() || ledger.is_held(checkpoint.id) ||
                           checkpoint.path == options.restore;
    const bool is_spare = std::ranges::count(spare, checkpoint.id.index) > 0;
    if (is_needed || (kept < keep && !is_spare)) {
      ++kept;
    } else {
      surplus.push_back({.index = checkpoint.id.index, .path = checkpoint.path});
    }
  }
  return surplus;
}

}  // namespace rung::detail
