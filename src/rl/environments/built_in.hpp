#pragma once

#include <map>
#include <string>

#include "rung/rl/catalog.hpp"

namespace rung::rl::detail {

/// The classic control tasks have Gymnasium's ids.
const std::map<std::string, Catalog::EnvironmentMaker, std::less<>>& built_in_environments();

}  // namespace rung::rl::detail
