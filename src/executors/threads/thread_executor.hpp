#pragma once

#include "executors/attempt/executor.hpp"

namespace rung::detail {

/// Runs trials in this process, as tasks on oneTBB's workers where it has some to spare.
ExecutorType thread_executor();

}  // namespace rung::detail
