#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace rung::detail {

/// A table of curves as text that has been checked, and where each curve's rows are in it. A number
/// can take four times the room of its digits, and a result fifty times that of its row.
struct TableIndex {
  std::string text = {};
  char separator = ',';
  std::vector<std::string> header = {};
  std::size_t id_column = 0;
  std::optional<std::size_t> seconds_column = {};
  /// The columns that become result fields, in order.
  std::vector<std::size_t> reported = {};
  /// Where each row begins, by config, seed and epoch.
  std::vector<std::uint32_t> rows = {};
  /// These two end with the number of rows and of curves.
  std::vector<std::uint32_t> first_rows = {};
  std::vector<std::uint32_t> first_curves = {};
  std::size_t most_steps = 0;

  /// The first so many cells of a row. Those that it lacks are empty.
  void read_row(std::uint32_t start, std::size_t count, std::vector<std::string>& cells) const;
};

/// Throws `InputError`, naming the line.
TableIndex index_table(const std::filesystem::path& table, const std::string& metric);

}  // namespace rung::detail
