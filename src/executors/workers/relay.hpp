#pragma once

#include "executors/attempt/attempt.hpp"
#include "executors/workers/worker.hpp"

namespace rung::detail {

/// Has a worker run the attempt, and tells the attempt what the worker reports. Unless this returns
/// true, the worker is not to be used again: a CUDA error, for one, sticks to its process.
bool relay_attempt(Attempt& attempt, Session& session, Worker& worker, bool is_new);

}  // namespace rung::detail
