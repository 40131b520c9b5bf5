#pragma once

#include <map>
#include <string>

#include "rung/rl/catalog.hpp"

namespace rung::rl::detail {

/// The built-in environments, by Gymnasium's ids.
const std::map<std::string, Catalog::EnvironmentMaker, std::less<>>& classic_control();

}  // namespace rung::rl::detail
