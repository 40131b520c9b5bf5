#pragma once

#include <span>

#include "rung/simulate.hpp"

namespace rung::cli {

/// Prints one line of JSON for each report.
void print_simulation_json(std::span<const SimulationReport> reports);
/// Each scheduler's final outcome, and then its best result so far at several costs.
void print_simulation_table(std::span<const SimulationReport> reports);

}  // namespace rung::cli
