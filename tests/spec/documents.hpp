#pragma once

#include <boost/locale/encoding_utf.hpp>
#include <string>
#include <string_view>

#include "cli/spec/document.hpp"
#include "cli/spec/space_reader.hpp"
#include "support/scratch_dir.hpp"

namespace rung::test {

/// A text, and what reading it gives: JSON, or words of the error or the notice.
struct Reading {
  std::string_view text;
  std::string_view expected;
};

inline spec::Item read_saved(std::string_view bytes, spec::Notices& notices,
                             const std::string& name = "tune.yaml") {
  static const QuickDir dir;
  dir.write(name, bytes);
  return spec::read_document(dir.path() / name, notices);
}

inline spec::Item read_saved(std::string_view bytes, const std::string& name = "tune.yaml") {
  spec::Notices notices;
  return read_saved(bytes, notices, name);
}

inline Space space_saved_as(std::string_view bytes, spec::Notices& notices) {
  return spec::read_space(read_saved(bytes, notices), notices);
}

inline Space space_saved_as(std::string_view bytes) {
  spec::Notices notices;
  return space_saved_as(bytes, notices);
}

/// With a byte order mark, as Windows saves it.
inline std::string in_utf16(const std::string& text, bool is_big_endian = false) {
  std::string bytes;
  for (const char16_t unit : boost::locale::conv::utf_to_utf<char16_t>("\uFEFF" + text)) {
    const auto high = static_cast<char>(unit / 256);
    const auto low = static_cast<char>(unit % 256);
    bytes += is_big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

inline std::string times(std::size_t count, std::string_view text) {
  std::string all;
  for (; count > 0; --count) {
    all += text;
  }
  return all;
}

}  // namespace rung::test
