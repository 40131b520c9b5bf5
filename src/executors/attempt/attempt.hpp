#pragma once

#include <functional>

#include "session/pool.hpp"
#include "session/session.hpp"

namespace rung::detail {

/// The trainable, or what stands in for one that runs elsewhere.
using AttemptBody = std::function<void(Trial&)>;

/// Runs `body` on this thread until the attempt is over, and tells the session how it went.
void run_attempt(Session& session, Ticket& ticket, const Grant& grant, PathClaims& claims,
                 const AttemptBody& body);

}  // namespace rung::detail
