#include "engine/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "api/statistics.hpp"

namespace rung::detail {

std::optional<double> usable_score(const Result& result, const Objective& objective,
                                   std::span<const Constraint> constraints) {
  const std::optional<double> score = objective.score(result);
  const auto is_met = [&](const Constraint& each) { return each.violation(result) == 0.0; };
  return score && !std::isnan(*score) && std::ranges::all_of(constraints, is_met) ? score
                                                                                  : std::nullopt;
}

std::vector<TrialId> rank_trials(std::span<const TrialInfo> trials, const Objective& objective,
                                 std::span<const Constraint> constraints) {
  std::vector<std::pair<double, TrialId>> ranked;
  for (const TrialInfo& trial : trials) {
    const std::optional<double> score = usable_score(trial.last_result, objective, constraints);
    if (score && trial.status != TrialStatus::Error && !trial.repeat_of) {
      ranked.emplace_back(-*score, trial.id);
    }
  }
  std::ranges::sort(ranked);
  std::vector<TrialId> ids(ranked.size());
  std::ranges::transform(ranked, ids.begin(), &std::pair<double, TrialId>::second);
  return ids;
}

std::vector<Confirmation> confirmations_of(std::span<const TrialInfo> trials,
                                           const Objective& objective,
                                           std::span<const Constraint> constraints) {
  std::map<TrialId, std::pair<Confirmation, std::vector<double>>> by_trial;
  for (const TrialInfo& trial : trials) {
    if (!trial.repeat_of || !trial.is_finished() || trial.stop_reason == StopReason::TimeBudget) {
      continue;
    }
    auto& [confirmation, values] = by_trial[*trial.repeat_of];
    confirmation.trial = *trial.repeat_of;
    confirmation.repeats.push_back(trial.id);
    const std::optional<double> score = usable_score(trial.last_result, objective, constraints);
    if (score && std::isfinite(*score) && trial.status != TrialStatus::Error) {
      values.push_back(objective.mode == Mode::Min ? -*score : *score);
    } else {
      ++confirmation.num_failures;
    }
  }
  std::vector<Confirmation> confirmations;
  for (auto& [trial, tally] : by_trial) {
    confirmations.emplace_back(std::move(tally.first)).metric = estimate_mean(tally.second);
  }
  std::ranges::sort(confirmations, {}, [&](const Confirmation& each) {
    const double loss = objective.mode == Mode::Min ? each.metric.mean : -each.metric.mean;
    return std::tuple(
        static_cast<double>(each.num_failures) / static_cast<double>(each.repeats.size()),
        std::isnan(loss) ? 0 : loss, each.trial);
  });
  return confirmations;
}

std::vector<Confirmation> standing_confirmations(std::span<const TrialInfo> trials,
                                                 const Objective& objective,
                                                 std::span<const Constraint> constraints) {
  const auto score_of = [&](const TrialInfo& trial) {
    return trial.status == TrialStatus::Error
               ? std::nullopt
               : usable_score(trial.last_result, objective, constraints);
  };
  const auto own_score = [&](const Confirmation& each) {
    return score_of(trials[static_cast<std::size_t>(each.trial)]);
  };
  std::vector<Confirmation> standing = confirmations_of(trials, objective, constraints);
  std::erase_if(standing, [&](const Confirmation& each) {
    return std::isnan(each.metric.mean) || !own_score(each);
  });
  if (standing.empty()) {
    return standing;
  }
  const std::optional<double> lowest = own_score(std::ranges::min(standing, {}, own_score));
  for (auto later = trials.rbegin(); !later->repeat_of; ++later) {
    if (score_of(*later) > lowest) {
      return {};
    }
  }
  return standing;
}

std::vector<TrialId> rank_confirmed_first(std::span<const TrialInfo> trials,
                                          const Objective& objective,
                                          std::span<const Constraint> constraints) {
  std::vector<TrialId> others = rank_trials(trials, objective, constraints);
  std::vector<TrialId> ids;
  for (const Confirmation& confirmation : standing_confirmations(trials, objective, constraints)) {
    std::erase(others, confirmation.trial);
    ids.push_back(confirmation.trial);
  }
  ids.insert(ids.end(), others.begin(), others.end());
  return ids;
}

}  // namespace rung::detail
