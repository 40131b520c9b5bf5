#pragma once

#include "cli/spec/specification.hpp"

// The readers in `experiment_keys` that take more than a line.

namespace rung::spec {

void read_command(const Setting& setting, Specification& spec);
void read_plugins(const Setting& setting, Specification& spec);
void read_metric_patterns(const Setting& setting, Specification& spec);
void read_num_samples(const Setting& setting, Specification& spec);
void read_points(const Setting& setting, Specification& spec);
void read_stop(const Setting& setting, Specification& spec);
void read_stop_below(const Setting& setting, Specification& spec);
void read_plateau(const Setting& setting, Specification& spec);
void read_score_attr(const Setting& setting, Specification& spec);
void read_frozen_paths(const Setting& setting, Specification& spec);
void read_export_formats(const Setting& setting, Specification& spec);
void read_restore(const Setting& setting, Specification& spec);
void read_name(const Setting& setting, Specification& spec);
void read_local_dir(const Setting& setting, Specification& spec);
void read_log_to_file(const Setting& setting, Specification& spec);
void read_executor(const Setting& setting, Specification& spec);
void read_local_mode(const Setting& setting, Specification& spec);
void read_cluster(const Setting& setting, Specification& spec);
void refuse_ray_address(const Setting& setting, Specification& spec);
void note_python_only(const Setting& setting, Specification& spec);
void note_pass_criteria(const Setting& setting, Specification& spec);

}  // namespace rung::spec
