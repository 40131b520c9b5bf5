#pragma once

#include "cli/spec/specification.hpp"
#include "rung/registry.hpp"

namespace rung::spec {

/// Gives the experiment its scheduler and its searcher, and returns whether the searcher is the one
/// asked for. An unknown method is refused, unless `has_unloaded_plugins`, which may hold it.
bool choose_methods(Specification& spec, const Registry& registry, bool has_unloaded_plugins);

}  // namespace rung::spec
