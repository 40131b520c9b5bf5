#pragma once

#include <cstddef>
#include <string>

namespace rung::cli {

/// Hides all GPUs but those in a list such as `0,1`, and returns how many are left. The numbers
/// count among those that were visible. Call it before any thread starts.
std::size_t pick_gpus(const std::string& list);

}  // namespace rung::cli
