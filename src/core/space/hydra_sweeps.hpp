#pragma once

#include <optional>
#include <string_view>

#include "rung/value.hpp"

namespace rung::detail {

/// rung's form for one of Hydra's sweeps, such as `tag(log, interval(0.01, 1))`, or null if the
/// sweep makes no sense. Nothing for any other text.
std::optional<Value> form_of_hydra_sweep(std::string_view text);

}  // namespace rung::detail
