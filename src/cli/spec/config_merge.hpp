#pragma once

#include "cli/spec/document.hpp"

namespace rung::spec {

/// Puts the entries of the map `changes` into the map `config`. Maps merge at any depth, and `a/b`
/// reaches into `a`. Anything else, and a form such as `{"uniform": [0, 1]}`, replaces or is
/// replaced as a whole.
void merge_config(Item& config, const Item& changes);

}  // namespace rung::spec
