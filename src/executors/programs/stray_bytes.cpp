#include "executors/programs/stray_bytes.hpp"

#include <boost/locale/utf.hpp>
#include <charconv>
#include <iterator>

#include "core/text/unicode_text.hpp"

namespace rung::detail {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

/// A stray byte B is hidden as the private-use code point `hidden_base + B`.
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

void append_hidden(std::string& out, unsigned char byte) {
  Utf8::encode(hidden_base + byte, std::back_inserter(out));
}

}  // namespace

std::string hide_stray_bytes(std::string_view json) {
  const std::string valid = replace_stray_bytes(json, append_hidden);
  std::string_view rest = valid;
  std::string hidden;
  hidden.reserve(rest.size());
  for (std::size_t at = 0; (at = rest.find('\\')) != std::string_view::npos;) {
    hidden += rest.substr(0, at);
    rest.remove_prefix(at);
    const unsigned unit = escaped_unit(rest);
    if (unit >= 0xDC80 && unit <= 0xDCFF) {
      append_hidden(hidden, static_cast<unsigned char>(unit - 0xDC00));
      rest.remove_prefix(escape_length);
      continue;
    }
    // A surrogate pair is copied whole, since its second half can look like a stray byte's escape.
    const bool is_pair =
        unit >= 0xD800 && unit < 0xDC00 && escaped_unit(rest.substr(escape_length)) != 0;
    const std::string_view escape = rest.substr(0, is_pair ? 2 * escape_length : 2);
    hidden += escape;
    rest.remove_prefix(escape.size());
  }
  hidden += rest;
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
