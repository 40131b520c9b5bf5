#pragma once

#include <functional>
#include <string>

#include "cli/spec/specification.hpp"

namespace rung::spec {

/// A name creator from text such as `{run}_{optimizer/lr}_{trial_id}`. A placeholder that is
/// neither a field of a trial nor a path in the space is refused.
std::function<std::string(const TrialInfo&)> read_name_template(const Setting& setting,
                                                                const Specification& spec);

}  // namespace rung::spec
