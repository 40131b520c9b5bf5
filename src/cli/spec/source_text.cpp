#include "cli/spec/source_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/spec/limits.hpp"
#include "core/text/strings.hpp"
#include "core/text/unicode_text.hpp"
#include "os/files/bounded_read.hpp"

namespace rung::spec {
namespace {

bool is_control_character(char c) {
  return static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t';
}

}  // namespace

SourceText SourceText::of_file(const std::filesystem::path& file) {
  std::string bytes;
  try {
    bytes = detail::read_up_to(file, max_file_bytes);
  } catch (const InputError& error) {
    refuse({.source = std::make_shared<const std::string>(file.string())}, error.what());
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
    refuse(place(), fmt::format("it is larger than the limit of {} MiB; keep data in a file of its "
                                "own, and give its path",
                                max_file_bytes >> 20));
  }
  if (!is_argument && detail::valid_utf8_length(bytes) == 0) {
    undecoded_ = bytes;
    return;
  }
  text_ = detail::plain_text(std::string(bytes));
  check_characters();
}

void SourceText::check_characters() const {
  if (const auto control = std::ranges::find_if(text_, is_control_character);
      control != text_.end()) {
    refuse(
        place(line_at(static_cast<std::size_t>(control - text_.begin()))),
        fmt::format("there is a control character (code {}); remove it, or save the text as UTF-8",
                    static_cast<int>(*control)));
  }
  if (const std::size_t length = detail::valid_utf8_length(text_); length < text_.size()) {
    refuse(place(line_at(length)), "there are bytes that are not UTF-8; save it as UTF-8");
  }
}

int SourceText::line_at(std::size_t offset) const {
  offset = std::min(offset, text_.find_last_not_of(" \t\n"));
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
  refuse(
      place(line_at(offset)),
      shown.empty() ? message : fmt::format("{}, at: {}", message, detail::cut(shown, 2 * reach)));
}

}  // namespace rung::spec
