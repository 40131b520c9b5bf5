#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rung/value.hpp"

namespace rung::detail {

/// One cell as Ray writes it, except that text which a spreadsheet would take for a formula gets
/// a leading apostrophe.
void append_csv_cell(std::string& out, const Value& value);

/// Lines up the cells of rows whose keys differ. Columns stand in order of first appearance.
class CsvColumns {
 public:
  std::size_t size() const { return names_.size(); }
  const std::vector<std::string>& names() const { return names_; }

  /// Adds a column, unless it is there.
  void add(std::string_view name) { position(name); }
  /// Fills a cell of the present row, adding its column if need be.
  void set(std::string_view name, const Value& value);

  void append_header(std::string& out) const;
  /// Writes the present row and begins the next. Columns past `most_cells` are passed over, and
  /// keep their cells.
  void append_row(std::string& out, std::size_t most_cells = SIZE_MAX);

 private:
  std::size_t position(std::string_view name);

  std::vector<std::string> names_;
  std::vector<std::string> cells_;
  std::map<std::string, std::size_t, std::less<>> positions_;
  std::size_t expected_ = 0;
};

}  // namespace rung::detail
