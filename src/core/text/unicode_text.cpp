#include "core/text/unicode_text.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "core/text/strings.hpp"

namespace rung::detail {
namespace {

std::u16string utf16_units(std::string_view bytes, bool is_big_endian) {
  std::u16string units;
  units.reserve(bytes.size() / 2);
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const auto high = static_cast<unsigned char>(bytes[is_big_endian ? 0 : 1]);
    const auto low = static_cast<unsigned char>(bytes[is_big_endian ? 1 : 0]);
    units += static_cast<char16_t>((high * 256) + low);
  }
  return units;
}

void make_line_ends_unix(std::string& text) {
  std::size_t size = 0;
  char previous = 0;
  for (const char c : text) {
    if (c != '\n' || previous != '\r') {
      text[size++] = c == '\r' ? '\n' : c;
    }
    previous = c;
  }
  text.resize(size);
}

std::string to_utf8(std::string bytes) {
  const bool is_big_endian = bytes.starts_with("\xFE\xFF");
  if (!is_big_endian && !bytes.starts_with("\xFF\xFE")) {
    return bytes;
  }
  const std::string damaged = "it begins as UTF-16, but is cut short or damaged; save it as UTF-8";
  if (bytes.size() % 2 != 0) {
    throw InputError(damaged);
  }
  namespace conv = boost::locale::conv;
  try {
    return conv::utf_to_utf<char>(utf16_units(bytes, is_big_endian), conv::stop);
  } catch (const conv::conversion_error&) {
    throw InputError(damaged);
  }
}

}  // namespace

std::string read_up_to(const std::filesystem::path& file, std::size_t most) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::error_code has_no_size;
  if (const std::uintmax_t size = file_size(file, has_no_size); stream && !has_no_size) {
    bytes.reserve(std::min<std::uintmax_t>(size, most));
  }
  std::array<char, 16384> block{};
  // A pipe or a device has no size to ask for.
  while (stream && bytes.size() <= most) {
    stream.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (!stream && !stream.eof()) {
    throw InputError("cannot be read: " + std::generic_category().message(errno));
  }
  return bytes;
}

std::string plain_text(std::string bytes) {
  std::string text = to_utf8(std::move(bytes));
  std::string_view unmarked = text;
  while (unmarked.starts_with(byte_order_mark)) {
    unmarked.remove_prefix(byte_order_mark.size());
  }
  text.erase(0, text.size() - unmarked.size());
  make_line_ends_unix(text);
  return text;
}

}  // namespace rung::detail
