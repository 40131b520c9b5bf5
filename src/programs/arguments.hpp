#pragma once

#include <string>
#include <string_view>

#include "rung/value.hpp"

namespace rung::detail {

/// Whether some config could change the argument.
bool may_have_placeholder(std::string_view argument);

/// The argument with the config's values in place of `{key}` and `{a/b}`. Other braces stay, and so
/// do those inside a value. Throws `InputError` for text that no argument can hold.
std::string fill_placeholders(std::string_view argument, const Value& config);

}  // namespace rung::detail
