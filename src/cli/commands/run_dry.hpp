#pragma once

#include <vector>

#include "cli/spec/specification.hpp"
#include "rung/registry.hpp"

namespace rung::cli {

/// `--dry-run`: prints each trial as it is made, and neither loads nor writes anything.
void list_trials(std::vector<spec::Specification> specs, Registry& registry);

}  // namespace rung::cli
