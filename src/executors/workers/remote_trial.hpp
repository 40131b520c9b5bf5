#pragma once

#include <stop_token>

#include "executors/workers/channel.hpp"
#include "executors/workers/protocol.hpp"
#include "rung/trainable.hpp"

namespace rung::detail {

/// In a worker: runs one attempt, with a `Trial` that passes everything on to the driver.
void run_errand(const AnyTrainable& trainable, Errand errand, Channel& channel,
                std::stop_token stop);

}  // namespace rung::detail
