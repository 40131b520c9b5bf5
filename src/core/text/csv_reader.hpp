#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rung::detail {

/// Reads `plain_text` a row at a time. The separator is a comma, a semicolon, a tab or a bar:
/// whichever the first row has most of, or the one in a first line `sep=;`.
class CsvReader {
 public:
  /// The text must outlive it.
  explicit CsvReader(std::string_view text);
  /// For text that begins at a later row.
  CsvReader(std::string_view text, char separator)
      : size_(text.size()), rest_(text), separator_(separator) {}

  char separator() const { return separator_; }

  /// Passes over rows without text, and trims each cell. False at the end. Throws `InputError` for
  /// a quote that is not closed.
  bool next(std::vector<std::string>& cells);
  /// Reads so many cells of the next row, and no further. Those that it lacks are empty.
  void read_first(std::size_t count, std::vector<std::string>& cells);
  /// Where the latest row began: its line from 1, and its byte from 0.
  std::size_t line() const { return row_line_; }
  std::size_t row_start() const { return row_start_; }

 private:
  std::string read_cell();
  /// Returns whether the row goes on.
  bool pass_cell_end();

  std::size_t size_;
  std::string_view rest_;
  char separator_ = ',';
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
  std::size_t row_start_ = 0;
};

/// A number as spreadsheets and Python write it, with a decimal point or comma.
std::optional<double> parse_cell_number(std::string_view cell);

/// Finds out whether a file's `1,200` or `1.200` might be twelve hundred.
class DecimalMarks {
 public:
  /// Every number is evidence, but only one that is needed can be doubtful.
  void note(std::string_view number, bool is_needed, std::size_t line);
  /// Throws `InputError` unless the other numbers show that the doubtful ones are fractions.
  void refuse_doubtful() const;

 private:
  struct Mark {
    bool is_surely_decimal = false;
    /// The first that might have it between thousands, and its line.
    std::string doubtful = {};
  };

  Mark comma_;
  Mark point_;
};

}  // namespace rung::detail
