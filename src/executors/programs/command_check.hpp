#pragma once

#include <string>
#include <vector>

#include "executors/programs/inactive_arguments.hpp"
#include "rung/experiment.hpp"

namespace rung::detail {

/// Holds a command's placeholders against an experiment's parameters. Throws `InputError` for a
/// misspelt one, and for an optional one that cannot be left out.
OptionalParameters check_placeholders(const std::vector<std::string>& command,
                                      const Experiment& experiment);

/// If the trainable is a program, checks its placeholders and tells it which are optional.
void fit_program_to_space(Experiment& experiment);

}  // namespace rung::detail
