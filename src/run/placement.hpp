#pragma once

#include <cstdint>

#include "executors/attempt/executor.hpp"
#include "rung/experiment.hpp"

namespace rung::detail {

/// Where an experiment's trials run, and how many at most at once.
struct Placement {
  ExecutorType executor;
  ResourcePool pool;
  /// Whether there is only one slot, on the thread that called `run`.
  bool is_inline = false;
  std::int64_t slots = 1;
};

/// The pool that the experiment's trials draw on: `given`, unless its executor has another.
Pool& pool_for(const Experiment& experiment, const ResourcePool& given);

/// Throws `InputError` if a trial's resources can never fit, or the executor cannot run it.
Placement place(const Experiment& experiment);

}  // namespace rung::detail
