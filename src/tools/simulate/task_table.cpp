#include "tools/simulate/task_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <string>
#include <utility>

#include "core/base/paths.hpp"
#include "core/base/refusals.hpp"
#include "core/space/layout.hpp"
#include "core/text/csv_reader.hpp"
#include "core/text/strings.hpp"
#include "rung/detail/checks.hpp"
#include "tools/simulate/table_index.hpp"

namespace rung {
namespace detail {
namespace {

struct ParameterColumn {
  std::size_t index = 0;
  std::string path = {};
  /// The constants that the space has there.
  std::vector<Value> options = {};

  /// Other programs write numbers in single precision, and booleans in their own ways.
  static bool spells(const std::string& cell, const std::optional<double>& number,
                     const Value& option) {
    if (option.kind() == Value::Kind::Text) {
      return cell == option.text();
    }
    if (number && option.number()) {
      return std::abs(*number - *option.number()) <= 1e-7 * std::abs(*number);
    }
    const auto folded = [](unsigned char c) { return std::tolower(c); };
    return std::ranges::equal(cell, to_string(option), {}, folded, folded);
  }

  Value value_of(const std::string& cell) const {
    const std::optional<double> number = parse_cell_number(cell);
    Value plain = number ? Value(*number) : Value(cell);
    if (std::ranges::count(options, plain) > 0) {
      return plain;
    }
    const auto spelt = std::ranges::find_if(
        options, [&](const Value& option) { return spells(cell, number, option); });
    return spelt != options.end() ? *spelt : plain;
  }
};

/// A column is named by a path, with or without `config/` before it.
std::vector<ParameterColumn> parameter_columns(const Layout& layout,
                                               const std::vector<std::string>& header) {
  std::vector<ParameterColumn> columns;
  for (std::size_t index = 0; index < header.size(); ++index) {
    const std::string& title = header[index];
    const std::string path = title.starts_with("config/") ? title.substr(7) : title;
    if (path.empty() || !layout.by_path.contains(path)) {
      continue;
    }
    ParameterColumn& column = columns.emplace_back(ParameterColumn{.index = index, .path = path});
    for (auto [entry, end] = layout.by_path.equal_range(path); entry != end; ++entry) {
      if (entry->second->kind == Node::Kind::Constant) {
        column.options.push_back(entry->second->constant);
      }
    }
  }
  for (const Dimension& dimension : layout.dimensions) {
    if (std::ranges::none_of(columns, [&](const auto& column) {
          return paths_overlap(column.path, dimension.path);
        })) {
      throw unknown_key("there is no column for the parameter " + in_quotes(dimension.path),
                        dimension.path, header, "columns");
    }
  }
  return columns;
}

/// Whether it has every coordinate that its config needs, within the bounds but for rounding.
bool lies_in(const UnitCube& cube, const Point& point) {
  bool is_inside = true;
  const Config config = cube.space().build([&](const Dimension& dimension) {
    const Axis& axis = cube.axes()[dimension.index];
    const double at = point[dimension.index];
    is_inside &= is_used(at) && (axis.is_choice() || std::abs(at - 0.5) < 0.501);
    return axis.to_number(is_used(at) ? at : 0);
  });
  return is_inside && cube.space().allows(config);
}

/// NaN has no place in an order.
Point as_key(Point point) {
  std::ranges::replace_if(point, [](double at) { return !is_used(at); }, -1);
  return point;
}

double median_of(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return (numbers[numbers.size() / 2] + numbers[(numbers.size() - 1) / 2]) / 2;
}

}  // namespace

TaskTable::TaskTable(const std::filesystem::path& file, const Space& space, Objective objective)
    : cube_(space, 0),
      objective_(std::move(objective)),
      is_exact_(std::ranges::none_of(space.dimensions(), [](const Dimension& each) {
        return each.distribution.has_value();
      })) {
  require(!objective_.empty(), "objective", nullptr, "set");
  require(cube_.size() > 0, "the number of parameters to search", 0, "at least 1");
  const auto table = std::make_shared<const TableIndex>(index_table(file, objective_.metric));
  curves_ = source_of(table)->narrowed(std::array{objective_.metric});
  try {
    read_entries(*table);
    find_best_and_median();
  } catch (const InputError& error) {
    throw with_context(error, file.string() + ": ", error.details().key);
  }
}

void TaskTable::read_entries(const TableIndex& table) {
  const std::vector<ParameterColumn> columns =
      parameter_columns(SpaceAccess::layout(space()), table.header);
  std::vector<std::string> cells;
  Value first;
  for (std::size_t config = 0; config < curves_->configs(); ++config) {
    table.read_row(table.rows[table.first_rows[curves_->first_curve(config)]],
                   columns.back().index + 1, cells);
    Value values = Value::map();
    for (const ParameterColumn& column : columns) {
      if (!cells[column.index].empty()) {
        values.set(column.path, column.value_of(cells[column.index]));
      }
    }
    if (config == 0) {
      first = values;
    }
    const Point point = cube_.locate(Config(values));
    if (lies_in(cube_, point) && (!is_exact_ || by_point_.emplace(as_key(point), size()).second)) {
      entries_.push_back({.config = config, .point = point});
    }
  }
  if (entries_.empty()) {
    throw InputError(fmt::format("none of its configs lies in the space; the first is {}",
                                 cut(to_string(first), 400)));
  }
}

void TaskTable::find_best_and_median() {
  std::vector<double> endings;
  std::vector<double> seconds;
  best_ = std::nan("");
  for (const Entry& entry : entries_) {
    const std::size_t curve = curves_->first_curve(entry.config);
    std::size_t steps = 0;
    for (std::size_t seed = 0; seed < curves_->seeds(entry.config); ++seed) {
      steps = std::max(steps, curves_->steps(curve + seed));
    }
    max_steps_ = std::max(max_steps_, steps);
    seconds.push_back(curves_->step(curve, 0).seconds);
    double score = std::nan("");
    for (std::size_t step = objective_.scope == Scope::Best ? 0 : steps - 1; step < steps; ++step) {
      score = mean_score(entry, step);
      best_ = std::fmax(best_, score);
    }
    if (!std::isnan(score)) {
      endings.push_back(score);
    }
  }
  if (endings.empty()) {
    throw InputError("no curve in the space ends with a number for " +
                     in_quotes(objective_.metric));
  }
  median_ = median_of(std::move(endings));
  failure_seconds_ = median_of(std::move(seconds));
}

double TaskTable::mean_score(const Entry& entry, std::size_t step) const {
  double sum = 0;
  for (std::size_t curve = curves_->first_curve(entry.config);
       curve < curves_->first_curve(entry.config + 1); ++curve) {
    const Result result = curves_->step(curve, std::min(step, curves_->steps(curve) - 1)).result;
    sum += objective_.score(result).value_or(std::nan(""));
  }
  return sum / static_cast<double>(curves_->seeds(entry.config));
}

double TaskTable::regret(std::size_t entry, std::size_t step) const {
  const double score = mean_score(entries_[entry], step);
  if (score >= best_) {
    return 0;
  }
  return score > median_ ? (best_ - score) / (best_ - median_) : 1;
}

double TaskTable::squared_distance(const Point& one, const Point& other) const {
  double sum = 0;
  for (std::size_t axis = 0; axis < one.size(); ++axis) {
    const double left = is_used(one[axis]) ? one[axis] : 0.5;
    const double right = is_used(other[axis]) ? other[axis] : 0.5;
    sum += cube_.axes()[axis].is_choice() && left != right ? 1 : (left - right) * (left - right);
  }
  return sum;
}

std::optional<std::size_t> TaskTable::entry_for(const Config& config,
                                                const std::vector<bool>& is_used) const {
  const Point point = cube_.locate(config);
  if (is_exact_) {
    const auto found = by_point_.find(as_key(point));
    return found != by_point_.end() ? std::optional(found->second) : std::nullopt;
  }
  std::optional<std::size_t> nearest;
  double least = HUGE_VAL;
  for (std::size_t entry = 0; entry < size(); ++entry) {
    if (const double distance = squared_distance(point, entries_[entry].point);
        distance < least && !is_used[entry]) {
      nearest = entry;
      least = distance;
    }
  }
  return nearest;
}

std::size_t TaskTable::draw_curve(std::size_t entry, Random& random) const {
  const std::size_t config = entries_[entry].config;
  return curves_->first_curve(config) + random.below(curves_->seeds(config));
}

}  // namespace detail

Task::Task(const std::filesystem::path& table, const Space& space, const Objective& objective,
           std::string name)
    : name_(name.empty() ? table.stem().string() : std::move(name)),
      table_(std::make_shared<const detail::TaskTable>(table, space, objective)) {}

std::int64_t Task::num_left_out() const {
  return static_cast<std::int64_t>(table_->curves().configs() - table_->size());
}

std::int64_t Task::max_steps() const { return static_cast<std::int64_t>(table_->max_steps()); }

}  // namespace rung
