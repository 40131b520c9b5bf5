#pragma once

#include <cstddef>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rung::detail {

enum class Style { Plain, Strong, Faint, Good, Warning, Bad };

/// On a terminal, unless `NO_COLOR` is set or `TERM` is `dumb`.
bool shows_colour(std::FILE* stream);
void append_styled(std::string& out, std::string_view text, Style style);

struct Line {
  /// It must be `printable`.
  std::string text = {};
  Style style = Style::Plain;

  friend bool operator==(const Line&, const Line&) = default;
};

using Lines = std::vector<Line>;

struct Area {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

/// A stream with lines that stay and, on a terminal, a table below them that is drawn again.
///
/// The cursor rests on an empty line above the table. Clearing from there needs no guess at how a
/// resize has rewrapped the table, and never erases a line that the program printed meanwhile.
class Screen {
 public:
  explicit Screen(std::FILE* stream);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  /// The room for a table now. Nothing if the stream is no capable terminal, or if the process is
  /// in the background.
  std::optional<Area> area() const;

  /// Adds the lines that stay, and replaces the table, which must fit `area`.
  void show(const Lines& kept, Lines table);

 private:
  void append(std::string& out, const Line& line) const;

  std::FILE* stream_;
  bool is_terminal_;
  bool has_colour_;
  Lines table_;
};

/// For a process about to end at once, whose shell would put its prompt on top of a table. It is
/// safe in a signal handler, and writes nothing if no table shows or the terminal is blocked.
void clear_table_before_exit();

}  // namespace rung::detail
