#pragma once

#include "cli/spec/specification.hpp"
#include "rung/registry.hpp"

namespace rung::spec {

void load_plugins(const Specification& spec, Registry& registry);

/// The program or the registered trainable. Throws `InputError` if one that a trial would need is
/// missing, or cannot write the checkpoints and exports that are asked for.
AnyTrainable choose_trainable(const Specification& spec, const Registry& registry);

}  // namespace rung::spec
