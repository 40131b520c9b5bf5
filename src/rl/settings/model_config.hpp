#pragma once

#include "rung/config.hpp"

namespace rung::rl::detail {

/// Moves the keys of RLlib's newer `model_config` to `model`, where they override. Those that
/// `model` never had stay behind, unless they are off.
Config with_one_model_map(const Config& config);

}  // namespace rung::rl::detail
