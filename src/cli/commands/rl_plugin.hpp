#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "cli/spec/specification.hpp"
#include "rung/registry.hpp"

// Reinforcement learning comes as a plug-in, so that other work never pays for loading it.

namespace rung::cli {

/// Loads the plug-in if a `run` names a trainable that is not registered. `linked` is where it was
/// when the program was built, or empty. Throws `InputError` if one of its algorithms is named, and
/// it cannot be had.
void load_rl_for_runs(const std::vector<spec::Specification>& specs, Registry& registry,
                      const std::filesystem::path& linked);

using Evaluator = std::function<Result(const Config& request)>;

/// The evaluator that the host or a user's plug-in registered, or else the RL plug-in's.
Evaluator rl_evaluator(Registry& registry, const std::filesystem::path& linked);

}  // namespace rung::cli
