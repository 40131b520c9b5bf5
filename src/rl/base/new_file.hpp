#pragma once

#include <filesystem>

namespace rung::rl::detail {

/// Makes an empty file where there was none, and the directories above it. If the name is taken, it
/// gets `-2`, `-3` and so on before its extension. Throws `std::system_error`.
std::filesystem::path make_new_file(const std::filesystem::path& wanted);

}  // namespace rung::rl::detail
