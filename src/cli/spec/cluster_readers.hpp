#pragma once

#include "cli/spec/specification.hpp"

namespace rung::spec {

void read_upload_dir(const Setting& setting, Specification& spec);
void read_slurm_options(const Setting& setting, Specification& spec);
void read_queue_trials(const Setting& setting, Specification& spec);

/// Gives a notice for each setting that needs Slurm or an upload, and has none.
void note_idle_cluster_keys(Specification& spec);

}  // namespace rung::spec
