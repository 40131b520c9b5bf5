#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rung::detail {

/// Tells the `RUNG` lines in a program's stdout from the rest, however the bytes are cut into
/// reads. It holds back nothing but an unfinished `RUNG` line.
class LineReader {
 public:
  /// Put together, the pieces are the whole output. Each is valid until the next call.
  struct Piece {
    std::string_view text;
    /// A whole line, or of one that is too long, just enough to show that.
    bool is_result_line = false;
  };

  /// Takes the next piece off the front of `bytes`. Nothing means that they are used up.
  std::optional<Piece> next(std::string_view& bytes);
  /// What is held back, for when the output ends.
  Piece rest();

 private:
  enum class Place { LineStart, ResultLine, OtherLine };

  void read_line_start(std::string_view& bytes);
  std::optional<Piece> read_result_line(std::string_view& bytes);
  Piece read_other_lines(std::string_view& bytes);
  Piece release(bool is_result_line);

  Place place_ = Place::LineStart;
  std::string held_;
  std::string released_;
};

}  // namespace rung::detail
