#include "executors/programs/line_reader.hpp"

#include "executors/programs/result_line.hpp"

namespace rung::detail {
namespace {

bool may_start_result_line(std::string_view start) {
  return result_line_start.starts_with(start) || result_line_start_after_bom.starts_with(start);
}

}  // namespace

std::optional<LineReader::Piece> LineReader::next(std::string_view& bytes) {
  read_line_start(bytes);
  if (bytes.empty()) {
    return std::nullopt;
  }
  if (place_ == Place::ResultLine) {
    return read_result_line(bytes);
  }
  return held_.empty() ? read_other_lines(bytes) : release(false);
}

LineReader::Piece LineReader::rest() {
  const bool is_result_line = place_ == Place::ResultLine;
  place_ = Place::LineStart;
  return release(is_result_line);
}

void LineReader::read_line_start(std::string_view& bytes) {
  while (place_ == Place::LineStart && !bytes.empty()) {
    if (!may_start_result_line(held_ + bytes.front())) {
      place_ = Place::OtherLine;
      return;
    }
    held_ += bytes.front();
    bytes.remove_prefix(1);
    if (held_.ends_with(result_line_start)) {
      place_ = Place::ResultLine;
    }
  }
}

std::optional<LineReader::Piece> LineReader::read_result_line(std::string_view& bytes) {
  const std::string_view allowed = bytes.substr(0, max_result_line_bytes + 1 - held_.size());
  const std::size_t end = allowed.find('\n');
  const std::size_t length = end == std::string_view::npos ? allowed.size() : end + 1;
  held_.append(allowed, 0, length);
  bytes.remove_prefix(length);
  if (end == std::string_view::npos && held_.size() <= max_result_line_bytes) {
    return std::nullopt;
  }
  place_ = end == std::string_view::npos ? Place::OtherLine : Place::LineStart;
  return release(true);
}

LineReader::Piece LineReader::read_other_lines(std::string_view& bytes) {
  std::size_t length = 0;
  while (length < bytes.size() && place_ == Place::OtherLine) {
    const char last = bytes[length++];
    // A progress bar starts its line again with a carriage return.
    if ((last == '\n' || last == '\r') && may_start_result_line(bytes.substr(length, 1))) {
      place_ = Place::LineStart;
    }
  }
  const Piece piece{.text = bytes.substr(0, length)};
  bytes.remove_prefix(length);
  return piece;
}

LineReader::Piece LineReader::release(bool is_result_line) {
  released_.swap(held_);
  held_.clear();
  return {.text = released_, .is_result_line = is_result_line};
}

}  // namespace rung::detail
