#pragma once

#include "executors/attempt/executor.hpp"

namespace rung::detail {

/// Runs each trial in a worker process on this machine. A worker serves one trial after another.
ExecutorType process_executor();

}  // namespace rung::detail
