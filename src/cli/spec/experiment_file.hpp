#pragma once

#include <vector>

#include "cli/spec/setting.hpp"

namespace rung::spec {

/// The experiments in a document of any of the three forms: named experiments, a bare
/// specification, or RoboNet's flat config.
std::vector<Settings> experiments_in(Item document, Notices& notices);

}  // namespace rung::spec
