#pragma once

#include <yaml-cpp/mark.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "cli/spec/source_text.hpp"

namespace rung::spec {

inline std::size_t offset_of(const YAML::Mark& mark) {
  return static_cast<std::size_t>(std::max(mark.pos, 0));
}

/// Throws `InputError` with the mark's line, and shows the text there if the source has any.
[[noreturn]] void refuse_at_mark(const SourceText& source, const YAML::Mark& mark,
                                 const std::string& message);

/// Throws `InputError` for invalid YAML. A mistake that is plain to see in the line, such as a tab,
/// is named in place of `reason`. An open quote or bracket is only noticed further down, so the
/// message also gives `last_line_read` if that is an earlier line.
[[noreturn]] void refuse_yaml(const SourceText& source, YAML::Mark mark, std::string_view reason,
                              int last_line_read = 0);

}  // namespace rung::spec
