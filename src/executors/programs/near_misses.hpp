#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rung::detail {

/// Throws `InputError` if braces that name no parameter look as if they were meant to. They are a
/// view of `command[at]`, and `paths` are the parameters that there are.
void refuse_near_miss(const std::vector<std::string>& command, std::size_t at,
                      std::string_view braces, const std::vector<std::string>& paths);

}  // namespace rung::detail
