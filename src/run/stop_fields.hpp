#pragma once

#include "rung/experiment.hpp"

namespace rung::detail {

/// Throws `InputError` for a stop criterion on a field that, by the trainable's preflight, no
/// trial can report. An experiment that is stored and resumes is spared.
void check_stop_fields(const Experiment& experiment);

}  // namespace rung::detail
