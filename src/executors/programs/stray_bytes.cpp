#include "executors/programs/stray_bytes.hpp"

#include <boost/locale/utf.hpp>
#include <charconv>
#include <iterator>

namespace rung::detail {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

/// Byte B stands as this plus B, near the end of the last plane for private use.
constexpr unsigned hidden_base = 0x10FE00;
constexpr std::size_t escape_length = 6;

/// The UTF-16 unit of the `\uXXXX` that `json` starts with, or 0.
unsigned escaped_unit(std::string_view json) {
  unsigned unit = 0;
  if (json.starts_with("\\u") && json.size() >= escape_length) {
    const char* end = json.data() + escape_length;
    unit = std::from_chars(json.data() + 2, end, unit, 16).ptr == end ? unit : 0;
  }
  return unit;
}

}  // namespace

std::string hide_stray_bytes(std::string_view json) {
  std::string hidden;
  hidden.reserve(json.size());
  while (!json.empty()) {
    const unsigned unit = escaped_unit(json);
    const auto* end = json.begin();
    const bool is_valid = boost::locale::utf::is_valid_codepoint(Utf8::decode(end, json.end()));
    if (const bool is_escaped = unit >= 0xDC80 && unit <= 0xDCFF; is_escaped || !is_valid) {
      const unsigned byte = is_escaped ? unit - 0xDC00 : static_cast<unsigned char>(json.front());
      Utf8::encode(hidden_base + byte, std::back_inserter(hidden));
      json.remove_prefix(is_escaped ? escape_length : 1);
      continue;
    }
    auto length = static_cast<std::size_t>(end - json.begin());
    // What follows the first half of a pair, or a backslash, starts no escape of its own.
    if (unit >= 0xD800 && unit < 0xDC00 && escaped_unit(json.substr(escape_length)) != 0) {
      length = 2 * escape_length;
    } else if (json.starts_with("\\\\")) {
      length = 2;
    }
    hidden += json.substr(0, length);
    json.remove_prefix(length);
  }
  return hidden;
}

std::string reveal_stray_bytes(std::string text) {
  constexpr char lead = '\xF4';
  for (std::size_t at = text.find(lead); at != std::string::npos; at = text.find(lead, at + 1)) {
    auto end = text.cbegin() + static_cast<std::ptrdiff_t>(at);
    if (const unsigned byte = Utf8::decode(end, text.cend()) - hidden_base;
        byte >= 0x80 && byte <= 0xFF) {
      text.replace(at, 4, 1, static_cast<char>(byte));
    }
  }
  return text;
}

}  // namespace rung::detail
