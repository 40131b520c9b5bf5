#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "os/process/child.hpp"
#include "rung/error.hpp"
#include "rung/resources.hpp"

// What the executors that run a trial in a child process have in common.

namespace rung::detail {

/// Fails an attempt with just this text. Throw it also for a child that was ended on a stop
/// request: it then counts only if the attempt has timed out, and is added to that message.
class ChildFailure : public Error {
 public:
  using Error::Error;
};

/// For a child that `seems_interrupted`: waits a moment for the driver's own signal, and says
/// whether it came. systemd and batch systems signal every process of a job, in no given order.
bool is_driver_interrupted_too(const std::stop_token& stop);

/// The CUDA_VISIBLE_DEVICES that leaves only `gpus`, which count among those now visible.
std::string visible_devices(const std::vector<int>& gpus);

/// The variables and the memory limit that hold a child to what its trial was granted.
ChildOptions confined_to(const Resources& resources, const std::vector<int>& gpus, int node);

/// "; its memory was limited to ...", for the error of a child that had a limit.
std::string memory_limit_note(const Resources& resources);

}  // namespace rung::detail
