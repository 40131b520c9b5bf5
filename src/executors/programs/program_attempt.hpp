#pragma once

#include <string>
#include <vector>

#include "executors/programs/inactive_arguments.hpp"
#include "executors/programs/metric_pattern.hpp"
#include "rung/options.hpp"
#include "rung/trial.hpp"

namespace rung::detail {

struct Program {
  std::vector<std::string> command;
  std::vector<MetricPattern> patterns;
  OptionalParameters optional = {};
  /// In a worker, whose `Trial` cannot say.
  LogOptions logs = {};

  static Program from_recipe(const Value& recipe);
};

/// Runs the program once. It and all that it started are gone when this returns or throws.
void run_program(const Program& program, Trial& trial);

}  // namespace rung::detail
