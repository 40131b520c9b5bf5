#pragma once

#include "executors/attempt/executor.hpp"

namespace rung::detail {

/// Runs each trial in a worker on a node of a Slurm cluster. For a program, the worker starts it.
ExecutorType slurm_executor(bool is_program);

}  // namespace rung::detail
