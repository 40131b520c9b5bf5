#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "executors/programs/inactive_arguments.hpp"
#include "executors/programs/metric_pattern.hpp"
#include "rung/options.hpp"
#include "rung/trial.hpp"
#include "session/path_claims.hpp"

namespace rung::detail {

struct Program {
  std::vector<std::string> command;
  std::vector<MetricPattern> patterns;
  OptionalParameters optional = {};
  LogOptions logs = {};

  static Program from_recipe(const Value& recipe);
};

/// What running a program takes beyond a `Trial`.
struct ProgramContext {
  /// Asking the `Trial` for these two would tell it that the program has loaded its checkpoint, and
  /// that it cuts its steps short.
  std::optional<std::filesystem::path> restore_dir;
  std::stop_token stop;
  /// The emulated node, from 0.
  int node = 0;
  std::function<void(std::int64_t pid)> on_start = [](std::int64_t /*pid*/) {};
  /// Told of each place outside the trial's directory that the program saves to.
  std::function<void(const PathClaim&)> claim = [](const PathClaim& /*place*/) {};
  /// Whether the last report was at the scheduler's full length.
  std::function<bool()> is_at_max_t = [] { return false; };
};

/// Runs the program once. It and all that it started are gone when this returns or throws.
void run_program(const Program& program, Trial& trial, const ProgramContext& context);

}  // namespace rung::detail
