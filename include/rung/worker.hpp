#pragma once

#include <optional>

#include "rung/registry.hpp"

namespace rung {

/// A worker of `Executor::Processes` is this program, started again with the same arguments. So
/// `main` must fill its registry and call this before it does anything that a worker should not:
///
///     if (const auto status = rung::worker_main(registry)) {
///       return *status;
///     }
///
/// In a worker it runs trials until the driver is done. Elsewhere it returns nothing, at once.
[[nodiscard]] std::optional<int> worker_main(Registry registry);

}  // namespace rung
