#pragma once

// What rung asks of Slurm's commands.

#include <string>
#include <string_view>
#include <vector>

#include "session/pool.hpp"

namespace rung::detail {

/// Whether workers are steps of this process's job. Otherwise they are jobs.
bool is_in_allocation();
/// That job, as Slurm's commands name it.
std::string own_job();

struct AllocatedNodes {
  /// Such as `n[1-3]`.
  std::string hosts = {};
  Capacity each = {};
  /// Their part of a heterogeneous job; empty in any other.
  std::string het_group = {};
  /// What the job asked for on each beside GPUs, as `--gres` takes it.
  std::string other_gres = {};
};

/// From what `scontrol show job --details` prints. Memory that it does not count stays unset.
std::vector<AllocatedNodes> read_allocation(std::string_view details);

/// The counterpart of a pool on Slurm: the allocation's nodes, or one that stands for the queue.
/// Amounts that the pool was given replace Slurm's. Throws `InputError` if Slurm does not answer.
Pool& slurm_pool(const ResourcePool& local);

/// Cancels what is left of `JOB.STEP`, and outside an allocation of the job.
void cancel_step(const std::string& step);

}  // namespace rung::detail
