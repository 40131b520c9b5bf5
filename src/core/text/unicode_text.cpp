#include "core/text/unicode_text.hpp"

#include <boost/locale/utf.hpp>

#include "core/text/strings.hpp"

namespace rung::detail {

std::size_t valid_utf8_length(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* next = text.begin(); next != text.end();) {
    const auto* const start = next;
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) {
      return static_cast<std::size_t>(start - text.begin());
    }
  }
  return text.size();
}

std::string replace_stray_bytes(std::string_view text,
                                void (*replace)(std::string& out, unsigned char byte)) {
  std::string out;
  out.reserve(text.size());
  for (std::size_t length = 0; (length = valid_utf8_length(text)) < text.size();) {
    out += text.substr(0, length);
    replace(out, static_cast<unsigned char>(text[length]));
    text.remove_prefix(length + 1);
  }
  out += text;
  return out;
}

std::string plain_text(std::string text) {
  text.erase(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  std::size_t size = 0;
  char previous = 0;
  for (const char c : text) {
    if (c != '\n' || previous != '\r') {
      text[size++] = c == '\r' ? '\n' : c;
    }
    previous = c;
  }
  text.resize(size);
  return text;
}

}  // namespace rung::detail
