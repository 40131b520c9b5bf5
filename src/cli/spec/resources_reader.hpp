#pragma once

#include "cli/spec/specification.hpp"

namespace rung::spec {

/// `resources_per_trial`, in any of the spellings that Ray has had.
void read_resources(const Setting& setting, Specification& spec);
/// After `read_resources`.
void read_n_gpus(const Setting& setting, Specification& spec);
void read_custom_capacity(const Setting& setting, Specification& spec);

/// Whether a trial's GPUs come from `n_gpus`, and not from `resources_per_trial`.
bool is_gpu_count_given(const Settings& settings);

}  // namespace rung::spec
