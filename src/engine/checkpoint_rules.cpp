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
  if (!options.keep || std::ssize(all) <= *options.keep) {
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
  for (auto candidate = ranked.begin() + *options.keep; candidate != ranked.end(); ++candidate) {
    const CheckpointInfo& checkpoint = **candidate;
    if (&checkpoint != &all.back() && !ledger.is_held(checkpoint.id) &&
        checkpoint.path != options.restore) {
      surplus.push_back({.index = checkpoint.id.index, .path = checkpoint.path});
    }
  }
  return surplus;
}

}  // namespace rung::detail
