#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "rung/value.hpp"

namespace rung::cli {

struct TableCell {
  /// It must be `printable`.
  std::string text = {};
  bool is_text = false;
};

/// Aligns rows without keeping them: measure them all, fit, and then ask for each one's line.
class Table {
 public:
  explicit Table(const std::vector<std::string>& titles);

  void measure(const std::vector<TableCell>& row);
  /// Narrows columns of text, and then leaves out columns from the right, since a number cut short
  /// would mislead. The first stays whole. Returns the titles of those that were left out.
  std::vector<std::string> fit(std::size_t room);

  std::string header() const;
  std::string line(const std::vector<TableCell>& row) const;

 private:
  struct Shape {
    std::string title;
    std::size_t width = 0;
    std::size_t least_width = 0;
    bool has_text = false;
  };

  std::vector<Shape> columns_;
};

/// The header and the rows of a small table.
std::string whole_table(const std::vector<std::string>& titles,
                        const std::vector<std::vector<TableCell>>& rows);

TableCell exact_cell(const Value& value);
/// With fewer digits, and long text cut short.
TableCell short_cell(const Value& value, bool keeps_text_whole);

}  // namespace rung::cli
