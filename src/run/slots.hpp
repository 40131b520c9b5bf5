#pragma once

#include <cstdint>

#include "rung/experiment.hpp"

namespace rung::detail {

class Session;

/// Where an experiment's trials run, and how many at most at once.
struct Placement {
  ResourcePool pool;
  std::int64_t slots = 1;
};

/// The pool that its trials draw on: `given`, unless they run on Slurm.
Pool& pool_for(const Experiment& experiment, const ResourcePool& given);

/// Throws `InputError` if a trial's resources can never fit, or the executor cannot run it.
Placement place(const Experiment& experiment);

/// Runs trials until no more will start and all have left.
void run_slots(Session& session, const Placement& placement);

}  // namespace rung::detail
