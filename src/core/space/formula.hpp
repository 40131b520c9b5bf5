#pragma once

#include <string_view>

#include "rung/space.hpp"

namespace rung::detail {

/// A computed parameter that `Space::to_value` describes by the text that it was made from.
Parameter with_formula(const Parameter& computed, std::string_view formula);

}  // namespace rung::detail
