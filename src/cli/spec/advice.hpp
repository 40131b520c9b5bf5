#pragma once

#include "cli/spec/specification.hpp"

namespace rung::spec {

/// Has the experiment's trainable check its configs, and follows its advice where the settings are
/// silent. A refusal is thrown with the place of its `ErrorDetails::key`.
void follow_preflight(Specification& spec, const Capacity& capacity);

}  // namespace rung::spec
