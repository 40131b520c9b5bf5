#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "rung/analysis.hpp"

namespace rung::cli {

/// The experiment that the command's first argument names.
Analysis open_listed(const Arguments& arguments);

/// `--metric` and `--mode`, and what they make of the experiment's objective.
std::vector<Flag> ranking_flags();
Objective chosen_objective(const Arguments& arguments, const Objective& stored);
Objective with_chosen_scope(const Arguments& arguments, Objective objective);

/// By id, number, name or directory.
bool is_called(const TrialInfo& trial, const std::string& word);
/// The first that is. Throws `InputError` if none is.
const TrialInfo& trial_called(const std::string& word, const Analysis& analysis);

}  // namespace rung::cli
