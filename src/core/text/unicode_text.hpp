#pragma once

#include <filesystem>
#include <string>

namespace rung::detail {

/// At least `most + 1` bytes of a file that has so many. Throws an `InputError` without the path.
std::string read_up_to(const std::filesystem::path& file, std::size_t most);

/// Text as editors save it, made plain: UTF-16 becomes UTF-8, byte order marks go, and lines end in
/// `\n`. Throws `InputError` for damaged UTF-16.
std::string plain_text(std::string bytes);

}  // namespace rung::detail
