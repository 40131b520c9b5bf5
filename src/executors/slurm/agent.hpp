#pragma once

namespace rung::detail {

/// The `main` of an agent, which `agent_protocol.hpp` describes.
int run_agent();

}  // namespace rung::detail
