#pragma once

#include "core/engine/plan.hpp"

namespace rung::detail {

/// Whether a new experiment gets `AutoSearch` without naming it.
bool gets_auto_search(const Experiment& experiment);

/// The plan with a searcher and a `num_samples` in place of the defaults that depend on the rest.
Plan with_defaults_settled(Plan plan);

}  // namespace rung::detail
