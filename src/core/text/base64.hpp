#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rung::detail {

std::string to_base64(std::string_view bytes);

/// Skips padding and line ends. Returns nothing if any other character is not a base64 digit.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace rung::detail
