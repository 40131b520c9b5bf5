#pragma once

#include <span>

#include "rung/simulate.hpp"

namespace rung::cli {

/// A line for each.
void print_simulation_json(std::span<const SimulationReport> reports);
/// What each came to, and then each one's best so far at some costs.
void print_simulation_table(std::span<const SimulationReport> reports);

}  // namespace rung::cli
