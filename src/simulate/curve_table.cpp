// Learning curves from a CSV file.

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "api/result_access.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/simulate.hpp"
#include "text/csv_reader.hpp"
#include "text/strings.hpp"
#include "text/unicode_text.hpp"

namespace rung {
namespace {

using namespace detail;

constexpr std::size_t max_table_bytes = std::size_t{256} << 20U;

class CurveTable {
 public:
  CurveTable(std::string_view text, const std::string& metric)
      : reader_(text), metric_name_(metric) {}

  std::size_t line() const { return reader_.line(); }

  std::vector<RecordedConfig> read() {
    read_header();
    for (std::vector<std::string> cells; reader_.next(cells);) {
      add_row(cells);
    }
    if (configs_.empty()) {
      throw InputError("there is no row below the header");
    }
    marks_.refuse_doubtful();
    return assemble();
  }

 private:
  /// A number for each column, or nothing.
  using Row = std::vector<std::optional<double>>;
  /// By epoch.
  using Rows = std::map<double, Row>;

  struct Seeds {
    std::string name;
    std::map<std::string, Rows> rows = {};
  };

  /// Of the first name that is there. A header may have capitals, and spaces for underscores.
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
    throw InputError("there is no column " + in_quotes(names.front()) + " in the first row; " +
                     detail::suggest_names(names.front(), titles, "columns"));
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
    varies_.resize(header_.size());
  }

  void add_row(std::vector<std::string>& cells) {
    const std::size_t needed = std::max({id_, epoch_, metric_}) + 1;
    while (cells.size() > header_.size() && cells.back().empty()) {
      cells.pop_back();
    }
    if (cells.size() < needed || cells.size() > header_.size()) {
      throw InputError("the row has " + std::to_string(cells.size()) + " cells, and the header " +
                       std::to_string(header_.size()));
    }
    cells.resize(header_.size());
    Row row(cells.size());
    std::ranges::transform(cells, row.begin(), parse_cell_number);
    const auto check = [&](std::size_t column, bool holds, const std::string& need) {
      if (!holds) {
        throw InputError(in_quotes(header_[column]) + " is " + brief(cells[column]) +
                         "; it must be " + need);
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

    const auto [place, is_new] = places_.try_emplace(cells[id_], configs_.size());
    if (is_new) {
      configs_.push_back({.name = cells[id_]});
    }
    Rows& rows = configs_[place->second].rows[seed_ ? cells[*seed_] : ""];
    for (std::size_t column = 0; !rows.empty() && column < row.size(); ++column) {
      varies_[column] = varies_[column] || row[column] != rows.begin()->second[column];
    }
    const double epoch = *row[epoch_];
    check(epoch_, rows.try_emplace(epoch, std::move(row)).second,
          "new to its config and seed, but an earlier row has it");
  }

  /// Parameters stay the same along a curve, and rung sets its own fields.
  bool is_reported(std::size_t column) const {
    const std::string& name = header_[column];
    return column == metric_ || name == "timesteps_total" ||
           (varies_[column] && column != seconds_ && !name.empty() && !is_automatic_field(name) &&
            !name.starts_with("config/"));
  }

  Curve curve_from(const Rows& rows) const {
    Curve curve;
    for (const auto& [epoch, row] : rows) {
      Result& result = curve.results.emplace_back();
      for (std::size_t column = 0; column < row.size(); ++column) {
        if (row[column] && is_reported(column)) {
          result.set(header_[column], *row[column]);
        }
      }
      curve.seconds.push_back(seconds_ ? row[*seconds_].value_or(1) : 1);
    }
    return curve;
  }

  std::vector<RecordedConfig> assemble() const {
    std::size_t longest = 0;
    std::vector<RecordedConfig> recorded;
    for (const Seeds& seeds : configs_) {
      RecordedConfig& config = recorded.emplace_back(RecordedConfig{.name = seeds.name});
      for (const auto& [seed, rows] : seeds.rows) {
        config.curves.push_back(curve_from(rows));
        longest = std::max(longest, rows.size());
      }
    }
    for (RecordedConfig& config : recorded) {
      for (Curve& curve : config.curves) {
        curve.end = curve.results.size() < longest ? Curve::End::CutShort : Curve::End::Whole;
      }
    }
    return recorded;
  }

  CsvReader reader_;
  DecimalMarks marks_;
  const std::string& metric_name_;
  std::vector<std::string> header_;
  std::size_t id_ = 0;
  std::size_t epoch_ = 0;
  std::size_t metric_ = 0;
  std::optional<std::size_t> seed_;
  std::optional<std::size_t> seconds_;
  std::vector<bool> varies_;
  std::vector<Seeds> configs_;
  std::unordered_map<std::string, std::size_t> places_;
};

std::string table_text(const std::filesystem::path& table) {
  std::error_code has_no_size;
  const bool is_large =
      std::filesystem::file_size(table, has_no_size) > max_table_bytes && !has_no_size;
  const std::string bytes = is_large ? "" : read_up_to(table, max_table_bytes);
  if (is_large || bytes.size() > max_table_bytes) {
    throw InputError("it is larger than the limit of " + std::to_string(max_table_bytes >> 20U) +
                     " MiB");
  }
  std::string text = plain_text(bytes);
  if (text.find('\0') != std::string::npos) {
    throw InputError("it is not text; save it as CSV, in UTF-8");
  }
  return text;
}

}  // namespace

std::vector<RecordedConfig> read_curves(const std::filesystem::path& table,
                                        const std::string& metric) {
  std::string text;
  std::optional<CurveTable> reading;
  try {
    text = table_text(table);
    return reading.emplace(text, metric).read();
  } catch (const InputError& error) {
    throw InputError(table.string() + (reading ? ':' + std::to_string(reading->line()) : "") +
                     ": " + error.what());
  }
}

}  // namespace rung
