#pragma once

#include <vector>

#include "rung/registry.hpp"
#include "spec/specification.hpp"

namespace rung::cli {

/// Checks all the experiments, runs them from one pool, and returns the exit status.
int launch(std::vector<spec::Specification> specs, Registry& registry, int verbosity);

}  // namespace rung::cli
