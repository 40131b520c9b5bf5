#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace rung::detail {

/// Reads a file or a pipe, but stops soon after `most` bytes, so a longer result means that it is
/// too large. Throws an `InputError` that does not name the path.
std::string read_up_to(const std::filesystem::path& file, std::size_t most);

}  // namespace rung::detail
