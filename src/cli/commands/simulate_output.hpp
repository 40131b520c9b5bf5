#pragma once

#include <span>

#include "rung/simulate.hpp"

namespace rung::cli {

/// Prints one line of JSON for each report.
void print_simulation_json(std::span<const SimulationReport> reports);
/// Each scheduler's final outcome, and then its best result so far at several costs.
void print_simulation_table(std::span<const SimulationReport> reports);

/// The regrets on each task and along the budget, with the ratios to the first report's.
void print_regrets_table(std::span<const MethodReport> reports);
void print_regrets_json(std::span<const MethodReport> reports);

}  // namespace rung::cli
