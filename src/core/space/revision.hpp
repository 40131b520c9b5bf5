#pragma once

#include <cstdint>
#include <vector>

#include "rung/config.hpp"
#include "rung/space.hpp"

namespace rung::detail {

/// The config with the edits, which are values by path, and with what follows from them in the
/// space. A computed parameter is worked out again if it reads something that has changed. A
/// conditional one is dropped if it no longer applies, even if it was edited, and is drawn from
/// `seed` if it now does. All else stays, keys that the space lacks included.
Config revise(const Space& space, const Config& config, const std::vector<Field>& edits,
              std::uint64_t seed);

}  // namespace rung::detail
