#pragma once

#include "executors/attempt/executor.hpp"

namespace rung::detail {

/// Starts the command of a `rung::program` on this machine, once for each attempt.
ExecutorType program_executor();

}  // namespace rung::detail
