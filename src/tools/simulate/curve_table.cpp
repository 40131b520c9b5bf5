// Curves that are read from a table's text, a step at a time.

#include <algorithm>
#include <utility>

#include "core/text/csv_reader.hpp"
#include "tools/simulate/curve_source.hpp"
#include "tools/simulate/table_index.hpp"

namespace rung {
namespace {

using namespace detail;

class TableCurves final : public CurveSource {
 public:
  TableCurves(std::shared_ptr<const TableIndex> table, std::vector<std::size_t> columns)
      : table_(std::move(table)),
        columns_(std::move(columns)),
        cells_needed_(
            std::max(columns_.empty() ? 0 : columns_.back(), table_->seconds_column.value_or(0)) +
            1) {}

  std::size_t configs() const override { return table_->first_curves.size() - 1; }
  std::size_t first_curve(std::size_t config) const override {
    return table_->first_curves[config];
  }
  std::size_t steps(std::size_t curve) const override {
    return table_->first_rows[curve + 1] - table_->first_rows[curve];
  }
  Curve::End end(std::size_t curve) const override {
    return steps(curve) < table_->most_steps ? Curve::End::CutShort : Curve::End::Whole;
  }
  std::size_t bytes() const override { return table_->text.size(); }

  std::string name(std::size_t config) const override {
    return cells_of(first_curve(config), 0, table_->id_column + 1).back();
  }

  Step step(std::size_t curve, std::size_t step) const override {
    const std::vector<std::string> cells = cells_of(curve, step, cells_needed_);
    Step made;
    for (const std::size_t column : columns_) {
      if (const std::optional<double> number = parse_cell_number(cells[column])) {
        made.result.set(table_->header[column], *number);
      }
    }
    if (const std::optional<std::size_t> column = table_->seconds_column) {
      made.seconds = parse_cell_number(cells[*column]).value_or(1);
    }
    return made;
  }

  std::unique_ptr<const CurveSource> narrowed(std::span<const std::string> keys) const override {
    std::vector<std::size_t> wanted = columns_;
    std::erase_if(wanted, [&](std::size_t column) {
      return std::ranges::count(keys, table_->header[column]) == 0;
    });
    return std::make_unique<TableCurves>(table_, std::move(wanted));
  }

 private:
  std::vector<std::string> cells_of(std::size_t curve, std::size_t step, std::size_t count) const {
    std::vector<std::string> cells;
    table_->read_row(table_->rows[table_->first_rows[curve] + step], count, cells);
    return cells;
  }

  std::shared_ptr<const TableIndex> table_;
  std::vector<std::size_t> columns_;
  std::size_t cells_needed_;
};

}  // namespace

std::unique_ptr<const CurveSource> detail::source_of(
    const std::shared_ptr<const TableIndex>& table) {
  return std::make_unique<TableCurves>(table, table->reported);
}

CurveTable::CurveTable(const std::filesystem::path& table, const std::string& metric)
    : curves_(source_of(std::make_shared<const TableIndex>(index_table(table, metric)))) {}

}  // namespace rung
