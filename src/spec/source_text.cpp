#include "spec/source_text.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "spec/limits.hpp"
#include "text/strings.hpp"

namespace rung::spec {
namespace {

std::u16string utf16_units(std::string_view bytes, bool is_big_endian) {
  std::u16string units;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const auto high = static_cast<unsigned char>(bytes[is_big_endian ? 0 : 1]);
    const auto low = static_cast<unsigned char>(bytes[is_big_endian ? 1 : 0]);
    units += static_cast<char16_t>((high * 256) + low);
  }
  return units;
}

std::string with_unix_line_ends(std::string_view text) {
  std::string changed;
  char previous = 0;
  for (const char c : text) {
    if (c != '\n' || previous != '\r') {
      changed += c == '\r' ? '\n' : c;
    }
    previous = c;
  }
  return changed;
}

bool is_control_character(char c) {
  return static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t';
}

}  // namespace

SourceText SourceText::of_file(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::array<char, 16384> block{};
  // A pipe or a device has no size to ask for.
  while (stream && bytes.size() <= max_file_bytes) {
    stream.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (!stream && !stream.eof()) {
    const std::string cause = std::generic_category().message(errno);
    refuse({.source = std::make_shared<const std::string>(file.string())},
           "cannot be read: " + cause);
  }
  return of_bytes(bytes, file.string());
}

SourceText SourceText::of_bytes(std::string_view bytes, const std::string& file_name) {
  return {bytes, file_name, false};
}

SourceText SourceText::of_argument(std::string_view bytes, const std::string& flag) {
  return {bytes, flag, true};
}

SourceText::SourceText(std::string_view bytes, std::string name, bool is_argument)
    : name_(std::make_shared<const std::string>(std::move(name))), is_argument_(is_argument) {
  if (bytes.size() > max_file_bytes) {
    refuse(place(), "it is larger than the limit of " + std::to_string(max_file_bytes >> 20) +
                        " MiB; keep data in a file of its own, and give its path");
  }
  const std::string decoded = to_utf8(bytes);
  std::string_view unmarked = decoded;
  while (unmarked.starts_with(detail::byte_order_mark)) {
    unmarked.remove_prefix(detail::byte_order_mark.size());
  }
  text_ = with_unix_line_ends(unmarked);
  check_characters();
}

std::string SourceText::to_utf8(std::string_view bytes) const {
  const bool is_big_endian = bytes.starts_with("\xFE\xFF");
  if (!is_big_endian && !bytes.starts_with("\xFF\xFE")) {
    return std::string(bytes);
  }
  const std::string damaged = "it begins as UTF-16, but is cut short or damaged; save it as UTF-8";
  if (bytes.size() % 2 != 0) {
    refuse(place(), damaged);
  }
  namespace conv = boost::locale::conv;
  try {
    return conv::utf_to_utf<char>(utf16_units(bytes, is_big_endian), conv::stop);
  } catch (const conv::conversion_error&) {
    refuse(place(), damaged);
  }
}

void SourceText::check_characters() const {
  const auto line_of = [&](std::string::const_iterator position) {
    return place(line_at(static_cast<std::size_t>(position - text_.begin())));
  };
  if (const auto control = std::ranges::find_if(text_, is_control_character);
      control != text_.end()) {
    refuse(line_of(control), "there is a control character (code " +
                                 std::to_string(static_cast<int>(*control)) +
                                 "); remove it, or save the text as UTF-8");
  }
  if (const std::string valid = detail::valid_utf8(text_); valid != text_) {
    refuse(line_of(std::ranges::mismatch(text_, valid).in1),
           "there are bytes that are not UTF-8; save the text as UTF-8");
  }
}

int SourceText::line_at(std::size_t offset) const {
  return 1 + static_cast<int>(std::ranges::count(std::string_view(text_).substr(0, offset), '\n'));
}

std::string_view SourceText::line_around(std::size_t offset) const {
  const std::string_view all = text_;
  const std::size_t start = all.substr(0, offset).rfind('\n') + 1;
  return all.substr(start, all.find('\n', start) - start);
}

void SourceText::refuse_at(std::size_t offset, const std::string& message) const {
  constexpr std::size_t reach = 60;
  // What is missing at the very end is shown on the last line that has text.
  offset = std::min(offset, text_.find_last_not_of(" \t\n"));
  const std::string_view line = line_around(offset);
  const std::size_t column = offset - static_cast<std::size_t>(line.data() - text_.data());
  std::string_view shown = line.substr(detail::cut(line, column - std::min(column, reach)).size());
  shown.remove_prefix(std::min(shown.find_first_not_of(" \t"), shown.size()));
  refuse(place(line_at(offset)),
         shown.empty() ? message : message + ", at: " + std::string(detail::cut(shown, 2 * reach)));
}

}  // namespace rung::spec
