#include "tools/simulate/table_index.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/base/result_access.hpp"
#include "core/text/csv_reader.hpp"
#include "core/text/strings.hpp"
#include "core/text/unicode_text.hpp"
#include "os/files/bounded_read.hpp"
#include "rung/detail/suggest_names.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t max_table_bytes = std::size_t{256} << 20U;

/// Fills in an index that has its text.
class TableIndexer {
 public:
  TableIndexer(TableIndex& table, const std::string& metric)
      : table_(table), header_(table.header), reader_(table.text), metric_name_(metric) {}

  std::size_t line() const { return reader_.line(); }

  void read() {
    table_.separator = reader_.separator();
    read_header();
    for (std::vector<std::string> cells; reader_.next(cells);) {
      add_row(cells);
    }
    if (rows_.empty()) {
      throw InputError("there is no row below the header");
    }
    sort_rows();
    refuse_repeated_epoch();
    marks_.refuse_doubtful();
    gather_curves();
    choose_fields();
  }

 private:
  struct Row {
    auto curve() const { return std::pair(config, seed); }

    double epoch = 0;
    std::uint32_t config = 0;
    std::uint32_t seed = 0;
    std::uint32_t start = 0;
  };

  /// Finds the first of `names` in the header, which may use capitals, and spaces for underscores.
  std::optional<std::size_t> find_column(const std::vector<std::string>& names) const {
    const auto folded = [](unsigned char c) { return c == ' ' ? '_' : std::tolower(c); };
    for (const std::string& name : names) {
      if (std::ranges::count(header_, name) > 1) {
        throw InputError("there are two columns " + in_quotes(name));
      }
      auto found = std::ranges::find(header_, name);
      if (found == header_.end()) {
        found = std::ranges::find_if(header_, [&](const std::string& title) {
          return std::ranges::equal(title, name, {}, folded, folded);
        });
      }
      if (found != header_.end()) {
        return static_cast<std::size_t>(found - header_.begin());
      }
    }
    return std::nullopt;
  }

  std::size_t require_column(const std::vector<std::string>& names) const {
    if (const std::optional<std::size_t> column = find_column(names)) {
      return *column;
    }
    std::vector<std::string> titles = header_;
    std::erase(titles, "");
    throw InputError(fmt::format("there is no column {} in the first row; {}",
                                 in_quotes(names.front()),
                                 detail::suggest_names(names.front(), titles, "columns")));
  }

  void read_header() {
    if (!reader_.next(header_)) {
      throw InputError("it is empty; it needs a header with config_id, epoch and " + metric_name_);
    }
    id_ = require_column({"config_id", "trial_id"});
    epoch_ = require_column({"epoch", "training_iteration", "step"});
    metric_ = require_column({metric_name_});
    seed_ = find_column({"seed"});
    seconds_ = find_column({"seconds", "time_this_iter_s"});
    header_[metric_] = metric_name_;
    table_.id_column = id_;
    table_.seconds_column = seconds_;
  }

  [[noreturn]] void refuse(const std::vector<std::string>& cells, std::size_t column,
                           std::string_view need) const {
    throw InputError(fmt::format("{} is {}; it must be {}", in_quotes(header_[column]),
                                 brief(cells[column]), need));
  }

  void add_row(std::vector<std::string>& cells) {
    const std::size_t needed = std::max({id_, epoch_, metric_}) + 1;
    while (cells.size() > header_.size() && cells.back().empty()) {
      cells.pop_back();
    }
    if (cells.size() < needed || cells.size() > header_.size()) {
      throw InputError(
          fmt::format("the row has {} cells, and the header {}", cells.size(), header_.size()));
    }
    cells.resize(header_.size());
    std::vector<std::optional<double>>& row = numbers_;
    row.resize(cells.size());
    std::ranges::transform(cells, row.begin(), parse_cell_number);
    const auto check = [&](std::size_t column, bool holds, std::string_view need) {
      if (!holds) {
        refuse(cells, column, need);
      }
    };
    check(id_, !cells[id_].empty(), "a name or a number");
    check(epoch_, std::isfinite(row[epoch_].value_or(std::nan(""))), "a number");
    check(metric_, row[metric_] || cells[metric_].empty(), "a number, nan or empty");
    if (seconds_ && !cells[*seconds_].empty()) {
      check(*seconds_, row[*seconds_] >= 0.0 && row[*seconds_] <= 1e9,
            "a number from 0 to 1e9, or empty");
    }
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (row[column] && column != id_) {
        marks_.note(cells[column], column == metric_ || column == epoch_ || column == seconds_,
                    line());
      }
    }

    const auto number_in = [](auto& known, const std::string& name) {
      return known.try_emplace(name, static_cast<std::uint32_t>(known.size())).first->second;
    };
    rows_.push_back({.epoch = row[epoch_].value_or(0),
                     .config = number_in(configs_, cells[id_]),
                     .seed = seed_ ? number_in(seeds_, cells[*seed_]) : 0,
                     .start = static_cast<std::uint32_t>(reader_.row_start())});
  }

  /// Configs stay in their order, and seeds go by their names.
  void sort_rows() {
    std::vector<std::uint32_t> places(std::max<std::size_t>(seeds_.size(), 1));
    for (std::uint32_t place = 0; const auto& [name, seed] : seeds_) {
      places[seed] = place++;
    }
    for (Row& row : rows_) {
      row.seed = places[row.seed];
    }
    const auto key = [](const Row& row) {
      return std::tuple(row.config, row.seed, row.epoch, row.start);
    };
    if (!std::ranges::is_sorted(rows_, {}, key)) {
      std::ranges::sort(rows_, {}, key);
    }
  }

  void refuse_repeated_epoch() {
    std::size_t first = table_.text.size();
    for (auto row = std::next(rows_.begin()); row != rows_.end(); ++row) {
      if (const Row& before = *std::prev(row);
          row->curve() == before.curve() && row->epoch == before.epoch) {
        first = std::min<std::size_t>(first, row->start);
      }
    }
    if (first < table_.text.size()) {
      // Reading up to it again gives its line.
      reader_ = CsvReader(table_.text);
      std::vector<std::string> cells;
      while (reader_.next(cells) && reader_.row_start() < first) {
      }
      refuse(cells, epoch_, "new to its config and seed, but an earlier row has it");
    }
  }

  void gather_curves() {
    const auto size_of = [](const auto& list) { return static_cast<std::uint32_t>(list.size()); };
    table_.rows.reserve(rows_.size());
    const Row* before = nullptr;
    for (const Row& row : rows_) {
      if (before == nullptr || row.config != before->config) {
        table_.first_curves.push_back(size_of(table_.first_rows));
      }
      if (before == nullptr || row.curve() != before->curve()) {
        table_.first_rows.push_back(size_of(table_.rows));
      }
      table_.rows.push_back(row.start);
      table_.most_steps =
          std::max(table_.most_steps, table_.rows.size() - table_.first_rows.back());
      before = &row;
    }
    table_.first_curves.push_back(size_of(table_.first_rows));
    table_.first_rows.push_back(size_of(table_.rows));
  }

  /// Of these columns, those whose number is the same all along each curve.
  std::vector<std::size_t> steady_among(std::vector<std::size_t> columns) const {
    std::vector<std::string> first;
    std::vector<std::string> cells;
    const auto varies = [&](std::size_t column) {
      return parse_cell_number(cells[column]) != parse_cell_number(first[column]);
    };
    auto next_curve = table_.first_rows.begin();
    for (std::size_t row = 0; row < table_.rows.size() && !columns.empty(); ++row) {
      table_.read_row(table_.rows[row], columns.back() + 1, cells);
      if (row == *next_curve) {
        ++next_curve;
        first = cells;
      } else {
        std::erase_if(columns, varies);
      }
    }
    return columns;
  }

  /// Parameters stay the same along a curve, and rung sets its own fields.
  void choose_fields() {
    std::vector<std::size_t> doubtful;
    for (std::size_t column = 0; column < header_.size(); ++column) {
      const std::string& name = header_[column];
      if (column == metric_ || name == "timesteps_total") {
        table_.reported.push_back(column);
      } else if (column != seconds_ && column != id_ && column != seed_ && !name.empty() &&
                 !is_automatic_field(name) && !name.starts_with("config/")) {
        table_.reported.push_back(column);
        doubtful.push_back(column);
      }
    }
    const std::vector<std::size_t> steady = steady_among(std::move(doubtful));
    std::erase_if(table_.reported,
                  [&](std::size_t column) { return std::ranges::binary_search(steady, column); });
  }

  TableIndex& table_;
  std::vector<std::string>& header_;
  CsvReader reader_;
  DecimalMarks marks_;
  const std::string& metric_name_;
  std::size_t id_ = 0;
  std::size_t epoch_ = 0;
  std::size_t metric_ = 0;
  std::optional<std::size_t> seed_;
  std::optional<std::size_t> seconds_;
  std::vector<std::optional<double>> numbers_;
  /// A vector would need three times the room while it grows.
  std::deque<Row> rows_;
  std::unordered_map<std::string, std::uint32_t> configs_;
  std::map<std::string, std::uint32_t> seeds_;
};

std::string table_text(const std::filesystem::path& table) {
  std::error_code has_no_size;
  const bool is_large =
      std::filesystem::file_size(table, has_no_size) > max_table_bytes && !has_no_size;
  std::string bytes = is_large ? "" : read_up_to(table, max_table_bytes);
  if (is_large || bytes.size() > max_table_bytes) {
    throw InputError(fmt::format("it is larger than the limit of {} MiB", max_table_bytes >> 20U));
  }
  std::string text = plain_text(std::move(bytes));
  if (text.find('\0') != std::string::npos) {
    throw InputError("it is not text, or is in another encoding; save it as UTF-8 CSV");
  }
  return text;
}

}  // namespace

void TableIndex::read_row(std::uint32_t start, std::size_t count,
                          std::vector<std::string>& cells) const {
  CsvReader(std::string_view(text).substr(start), separator).read_first(count, cells);
}

TableIndex index_table(const std::filesystem::path& table, const std::string& metric) {
  TableIndex index;
  std::optional<TableIndexer> reading;
  try {
    index.text = table_text(table);
    reading.emplace(index, metric).read();
  } catch (const InputError& error) {
    throw InputError(table.string() + (reading ? ':' + std::to_string(reading->line()) : "") +
                     ": " + error.what());
  }
  return index;
}

}  // namespace rung::detail
