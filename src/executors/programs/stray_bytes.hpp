#pragma once

#include <string>
#include <string_view>

// A program may print a path that is not UTF-8: a shell prints its bytes as they are, and Python
// prints each as an escape from \udc80 to \udcff. The JSON parser and PCRE2 refuse both. So such
// bytes are swapped for private-use code points before parsing, and swapped back afterwards.

namespace rung::detail {

std::string hide_stray_bytes(std::string_view json);

/// Restores the bytes in a string that was parsed out of the result of `hide_stray_bytes`.
std::string reveal_stray_bytes(std::string text);

}  // namespace rung::detail
