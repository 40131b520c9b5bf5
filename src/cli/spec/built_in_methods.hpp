#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rung/registry.hpp"

namespace rung::spec {

/// Adds rung's schedulers and searchers, under Ray's names and with Ray's options. A name that is
/// already taken keeps its meaning.
void add_built_in_methods(Registry& registry);

/// The default comes first.
std::vector<std::string> built_in_searcher_names();

bool is_built_in_scheduler(std::string_view name);
/// Whether it is a built-in searcher that needs an objective.
bool is_built_in_learner(std::string_view name);

/// rung's name for a scheduler that Ray has several names for. Any other name stays as it is.
std::string own_scheduler_name(std::string name);

}  // namespace rung::spec
