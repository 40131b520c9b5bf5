#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rung::detail {

/// The end of a message about an unknown name: "did you mean 'a'? Known `plural`: a, b".
std::string suggest_names(std::string_view wanted, const std::vector<std::string>& known,
                          std::string_view plural);

}  // namespace rung::detail
