#pragma once

#include "cli/spec/specification.hpp"

namespace rung::spec {

/// `resources_per_trial`, in any of the spellings that Ray has had.
void read_resources(const Setting& setting, Specification& spec);
/// After `read_resources`.
void read_n_gpus(const Setting& setting, Specification& spec);
void read_custom_capacity(const Setting& setting, Specification& spec);

/// Throws `InputError`, naming the flags that would help, if no trial could ever start.
void check_fit(const Specification& spec, const Capacity& capacity);

}  // namespace rung::spec
