#pragma once

// Keeping draws and grids clear of the configs that a space's rules forbid.

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/space/resolve.hpp"

namespace rung::detail {

/// `Space::forbid`, for several rules at once.
Space with_rules(const Space& space, std::vector<Rule> rules);

bool allows(const Layout& layout, const Config& config);

/// Draws until a config is allowed. The first draw is that of `draw`.
Config draw_allowed(const Layout& layout, std::uint64_t seed, const Held& held);

/// Throws `InputError`, calling them `name`, if no allowed config has the values that are held.
void check_allowed(const Layout& layout, const Held& held, std::string_view name);

/// The combinations of the grids that `held` leaves open, and that some allowed config has.
GridWalk allowed_grid(const Layout& layout, Held held);

}  // namespace rung::detail
