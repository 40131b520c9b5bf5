#pragma once

#include <string_view>

// The names that rung takes for itself in an experiment's directory.

namespace rung::detail {

inline constexpr const char* store_file_name = "rung.db";

/// Of a directory that is still being written. A resume sweeps these from a trial's directory.
inline constexpr std::string_view staging_prefix = ".rung_writing_";

}  // namespace rung::detail
