#pragma once

// The command that starts an agent.

#include <filesystem>
#include <string>
#include <vector>

#include "os/process/child.hpp"
#include "rung/options.hpp"
#include "session/pool.hpp"

namespace rung::detail {

/// Throws `InputError` for options that make no sense, or that would cut a worker off.
void check_slurm_options(const SlurmOptions& options);

/// Whether a step is not given this option. Inside an allocation the job has settled it.
bool is_only_for_jobs(const std::string& argument);

/// The srun that starts `program` as an agent: as a step on `node`, or as a job if it has no name.
ChildOptions agent_command(const SlurmOptions& options, const Resources& resources,
                           const Pool::Node& node, const std::string& experiment,
                           const std::filesystem::path& program);

}  // namespace rung::detail
