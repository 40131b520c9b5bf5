#pragma once

#include <string_view>

/// The version of the headers.
#define RUNG_VERSION "0.1.0"

namespace rung {

/// The version of the library, such as `0.1.0`.
std::string_view version();

}  // namespace rung
