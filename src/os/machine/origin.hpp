#pragma once

#include <cstdint>

#include "rung/detail/stamp.hpp"

namespace rung::detail {

/// This process and its machine. Nothing is asked of the network.
Origin this_origin();

std::int64_t unix_seconds_now();

}  // namespace rung::detail
