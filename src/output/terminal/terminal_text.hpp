#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rung::detail {

/// The text as valid UTF-8, with whatever could move the cursor or reorder a line spelled out, as
/// `\n`, `\x1b` or `\u202e`.
std::string printable(std::string_view text);
/// Likewise for JSON, which keeps its meaning and its lines.
std::string printable_json(std::string_view json);

// The rest take printable text, and count a terminal's columns.

std::size_t display_width(std::string_view text);
/// With `...` for its end if it is too wide.
std::string clip_end(std::string_view text, std::size_t width);
/// With `...` for its middle if it is too wide, since names often differ only at the end.
std::string clip_middle(std::string_view text, std::size_t width);

}  // namespace rung::detail
