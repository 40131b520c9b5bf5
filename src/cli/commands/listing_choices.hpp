#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/commands/command.hpp"
#include "rung/analysis.hpp"
#include "session/findings.hpp"

namespace rung::cli {

/// The experiment that the command's first argument names.
Analysis open_listed(const Arguments& arguments);
/// Only some of its trials, as `open_trials` reads them.
detail::OpenedTrials open_listed_trials(const Arguments& arguments,
                                        std::span<const std::string> words, bool what_followed);

/// `--metric` and `--mode`, and what they make of the experiment's objective.
std::vector<Flag> ranking_flags();
Objective chosen_objective(const Arguments& arguments, const Objective& stored);
Objective with_chosen_scope(const Arguments& arguments, Objective objective);

}  // namespace rung::cli
