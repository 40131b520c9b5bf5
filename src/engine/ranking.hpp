#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rung/confirmation.hpp"
#include "rung/objective.hpp"

namespace rung::detail {

/// Nothing if the metric is missing or NaN, or a constraint is not met.
std::optional<double> usable_score(const Result& result, const Objective& objective,
                                   std::span<const Constraint> constraints);

/// By last result, best first and the earliest among equals. It leaves out failures, repeats, and
/// those without a usable score.
std::vector<TrialId> rank_trials(std::span<const TrialInfo> trials, const Objective& objective,
                                 std::span<const Constraint> constraints);

/// Best first: by the share of repeats that failed, and then by mean.
std::vector<Confirmation> confirmations_of(std::span<const TrialInfo> trials,
                                           const Objective& objective,
                                           std::span<const Constraint> constraints);

/// Those that some repeat has borne out. None if a trial that came after the last repeat is ahead
/// of one of them, as it has not had the same chance.
std::vector<Confirmation> standing_confirmations(std::span<const TrialInfo> trials,
                                                 const Objective& objective,
                                                 std::span<const Constraint> constraints);

/// As `rank_trials`, with the standing confirmations in front, in their own order.
std::vector<TrialId> rank_confirmed_first(std::span<const TrialInfo> trials,
                                          const Objective& objective,
                                          std::span<const Constraint> constraints);

}  // namespace rung::detail
