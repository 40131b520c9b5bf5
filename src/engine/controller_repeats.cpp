// The controller's dealings with the repeats that confirm the best trials.

#include <algorithm>
#include <map>

#include "api/result_access.hpp"
#include "engine/controller.hpp"
#include "engine/ranking.hpp"

namespace rung::detail {

/// It adds only what is missing, so a resume with more samples or more repeats carries on.
void Controller::enqueue_repeats() {
  const ConfirmOptions& confirm = experiment_.confirm;
  if (confirm.top == 0 || halted_) {
    return;
  }
  std::vector<TrialId> best =
      rank_trials(ledger_.trials(), experiment_.objective, experiment_.constraints);
  best.resize(std::min(best.size(), static_cast<std::size_t>(confirm.top)));
  std::map<TrialId, int> done;
  for (const TrialInfo& trial : ledger_.trials()) {
    if (trial.repeat_of && trial.stop_reason != StopReason::TimeBudget) {
      ++done[*trial.repeat_of];
    }
  }
  // In turns, so that a run that is cut short has treated them alike.
  for (int turn = 0; turn < confirm.repeats; ++turn) {
    for (const TrialId id : best) {
      if (done[id] <= turn) {
        record(no_trial, event::Enqueued{.point = ledger_.trial(id).config, .repeat_of = id});
      }
    }
  }
}

void Controller::warn_of_missing_winner() {
  if (experiment_.constraints.empty() && experiment_.confirm.top == 0) {
    return;
  }
  const Progress progress = ledger_.progress(now_);
  if (!progress.best && progress.terminated > 0 && !experiment_.constraints.empty()) {
    warn({.subject = "infeasible",
          .text = "there is no best trial: none ended with the metric and within the constraints"});
  } else if (progress.best && experiment_.confirm.top > 0 &&
             standing_confirmations(ledger_.trials(), experiment_.objective,
                                    experiment_.constraints)
                 .empty()) {
    warn({.subject = "not borne out",
          .text = "the best trial is not confirmed: no repeat ended with a usable metric"});
  }
}

bool Controller::has_matched_original(const TrialInfo& repeat, const Result& result) const {
  const TrialInfo& original = ledger_.trial(*repeat.repeat_of);
  const bool was_cut_off = original.stop_reason == StopReason::Scheduler ||
                           original.stop_reason == StopReason::TimeBudget;
  return was_cut_off &&
         stamp_of(result).totals.iteration >= stamp_of(original.last_result).totals.iteration;
}

bool Controller::may_add_repeats() const {
  const auto is_original = [&](TrialId id) { return !ledger_.trial(id).repeat_of; };
  return experiment_.confirm.top > 0 &&
         std::ranges::any_of(ledger_.ids(TrialStatus::Running), is_original);
}

}  // namespace rung::detail
