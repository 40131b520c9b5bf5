#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "cli/spec/document.hpp"

namespace rung::spec {

/// A file or an argument. Its text is valid UTF-8, with `\n` for line ends, and with no byte order
/// mark or control characters.
///
/// A file whose very first byte is not UTF-8, as in UTF-16, has no text. It is kept undecoded for
/// yaml-cpp, which may still be able to read it.
class SourceText {
 public:
  /// These throw `InputError`.
  static SourceText of_file(const std::filesystem::path& file);
  static SourceText of_bytes(std::string_view bytes, const std::string& file_name);
  static SourceText of_argument(std::string_view bytes, const std::string& flag);

  const std::string& text() const { return text_; }
  /// Empty if there is text.
  const std::string& undecoded() const { return undecoded_; }
  bool is_argument() const { return is_argument_; }

  /// Line 0 stands for the whole source.
  Place place(int line = 0) const { return {.source = name_, .line = is_argument_ ? 0 : line}; }
  /// An offset past the last word counts as on that word's line.
  int line_at(std::size_t offset) const;
  std::string_view line_around(std::size_t offset) const;

  /// Throws `InputError` with the line's number, and shows the text around the offset.
  [[noreturn]] void refuse_at(std::size_t offset, const std::string& message) const;

 private:
  SourceText(std::string_view bytes, std::string name, bool is_argument);

  void check_characters() const;

  std::shared_ptr<const std::string> name_;
  bool is_argument_;
  std::string text_;
  std::string undecoded_;
};

}  // namespace rung::spec
