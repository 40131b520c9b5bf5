#pragma once

#include "rl/base/keys.hpp"
#include "rung/rl/catalog.hpp"

namespace rung::rl::detail {

/// Lays the hyperparameter set that `preset` names under the config.
void apply_preset(Keys& keys, const Catalog& catalog);

}  // namespace rung::rl::detail
