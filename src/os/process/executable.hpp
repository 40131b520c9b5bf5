#pragma once

#include <string>

namespace rung::detail {

/// The file that `execvp` would run for this name. Throws `InputError`, naming the cause, if there
/// is none or if it is a script that the system cannot start.
std::string find_executable(const std::string& name);

}  // namespace rung::detail
