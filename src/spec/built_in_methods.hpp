#pragma once

#include <string_view>

#include "rung/registry.hpp"

namespace rung::spec {

/// Adds rung's schedulers and searchers, under Ray's names and with Ray's options. A name that is
/// already taken keeps its meaning.
void add_built_in_methods(Registry& registry);

bool is_built_in_scheduler(std::string_view name);

}  // namespace rung::spec
