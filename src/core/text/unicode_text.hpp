#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rung::detail {

/// The length of the longest prefix that is well-formed UTF-8.
std::size_t valid_utf8_length(std::string_view text);

/// Copies the text, but lets `replace` write something else for each byte that is not UTF-8.
std::string replace_stray_bytes(std::string_view text,
                                void (*replace)(std::string& out, unsigned char byte));

/// UTF-8 text without its byte order mark, and with `\n` for each CRLF or CR.
std::string plain_text(std::string text);

}  // namespace rung::detail
