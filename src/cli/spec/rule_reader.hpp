#pragma once

#include "cli/spec/setting.hpp"
#include "rung/space.hpp"

namespace rung::spec {

/// The space without what `forbid` lists: conditions in Python's notation, and maps from paths to
/// values. An error names the place.
Space with_forbidden(const Space& space, const Setting& forbid, Notices& notices);

}  // namespace rung::spec
