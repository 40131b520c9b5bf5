#pragma once

#include "executors/attempt/executor.hpp"

namespace rung::detail {

/// Runs trials on threads of this process.
ExecutorType thread_executor();

}  // namespace rung::detail
