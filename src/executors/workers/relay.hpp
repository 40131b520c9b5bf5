#pragma once

#include "executors/workers/worker.hpp"
#include "session/session.hpp"

namespace rung::detail {

/// Has a worker run the attempt, and plays its part on `trial`. Unless this returns true, the
/// worker is not to be used again: a CUDA error, for one, sticks to its process.
bool relay_attempt(Trial& trial, Session& session, const Ticket& ticket, Worker& worker,
                   bool is_new);

}  // namespace rung::detail
