#pragma once

#include <cstddef>
#include <string_view>

#include "rung/result.hpp"

namespace rung::detail {

inline constexpr std::string_view result_line_start = "RUNG ";
inline constexpr std::string_view result_line_start_after_bom = "\xEF\xBB\xBFRUNG ";
inline constexpr std::size_t max_result_line_bytes = std::size_t{8} << 20U;

/// The field in which a program hands over a directory.
inline constexpr std::string_view checkpoint_key = "checkpoint";

/// The result in a line that has one of those starts. Throws `InputError`, quoting the line.
Result parse_result_line(std::string_view line);

}  // namespace rung::detail
