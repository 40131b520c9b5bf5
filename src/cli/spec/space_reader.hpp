#pragma once

#include "cli/spec/document.hpp"
#include "rung/space.hpp"

namespace rung::spec {

/// The space that a `config` map describes: the forms of `Space(Value)`, and `eval`. An error
/// names the place and the path.
Space read_space(const Item& config, Notices& notices);

/// Expands, in the unquoted scalars of a RoboNet file, `search/grid([...])` and `${VAR}`.
void expand_robonet_scalars(Item& document, Notices& notices);

}  // namespace rung::spec
