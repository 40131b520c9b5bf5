#pragma once

#include "executors/pool.hpp"
#include "runtime/session.hpp"

namespace rung::detail {

/// Runs the trainable on this thread until the attempt is over, and tells the session how it went.
void run_attempt(Session& session, Ticket& ticket, const Grant& grant);

}  // namespace rung::detail
