#pragma once

#include <filesystem>
#include <vector>

#include "cli/spec/specification.hpp"
#include "rung/registry.hpp"

namespace rung::cli {

/// Checks all the experiments, runs them from one pool, and returns the exit status.
int launch(std::vector<spec::Specification> specs, Registry& registry,
           const std::filesystem::path& rl_plugin, int verbosity);

}  // namespace rung::cli
