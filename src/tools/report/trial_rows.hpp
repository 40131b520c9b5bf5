#pragma once

#include <span>
#include <string>

#include "tools/report/omissions.hpp"
#include "tools/report/trial_choice.hpp"

namespace rung::detail {

/// A row for each listed trial, with its curve by the analysis's objective if it is drawn.
Value trial_rows(const Analysis& analysis, const TrialChoice& choice,
                 std::span<const TrialId> ranking, std::span<const std::string> metrics,
                 Omissions& omissions);

/// The seconds that the experiment had run by the last event of a trial.
double seconds_run(const Analysis& analysis);

}  // namespace rung::detail
