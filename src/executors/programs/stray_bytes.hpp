#pragma once

#include <string>
#include <string_view>

// Neither JSON nor a pattern can hold a path that is not UTF-8. A shell prints its bytes as they
// are, and Python prints each as an escape from \udc80 to \udcff. Both get through as private code
// points.

namespace rung::detail {

std::string hide_stray_bytes(std::string_view json);

/// For a string that was found in such text.
std::string reveal_stray_bytes(std::string text);

}  // namespace rung::detail
