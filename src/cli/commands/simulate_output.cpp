#include "cli/commands/simulate_output.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>
#include <vector>

#include "cli/commands/console.hpp"
#include "cli/commands/table.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"
#include "output/terminal/terminal_text.hpp"

namespace rung::cli {
namespace {

/// JSON's null is clearer than NaN for what there is none of.
Value figure(double number) { return std::isnan(number) ? Value() : Value(number); }

void set_estimate(Value& object, const std::string& key, const Estimate& estimate) {
  object.set(key, figure(estimate.mean));
  object.set(key + "_interval",
             std::isnan(estimate.low) ? Value() : Value(std::vector{estimate.low, estimate.high}));
}

Value trace_value(const std::vector<BestSoFar>& trace, const std::string& key) {
  Value::List items;
  for (const BestSoFar& at : trace) {
    set_estimate(items.emplace_back(Value{{"cost", at.cost}}), key, at.best);
  }
  return Value::list(std::move(items));
}

void print_object_line(const Value& object) {
  std::string line;
  detail::append_json(line, object, {.quote_non_finite = true});
  print(line + '\n');
}

std::string rounded(double number, int digits) {
  const bool is_large = std::abs(number) >= std::pow(10, digits - 1) && std::abs(number) < 1e15;
  return is_large ? std::to_string(std::llround(number)) : detail::significant(number, digits);
}

TableCell estimate_cell(const Estimate& estimate) {
  const double reach = estimate.high - estimate.mean;
  return {std::isnan(estimate.mean)
              ? "-"
              : rounded(estimate.mean, 4) +
                    (reach > 1e-12 * std::abs(estimate.mean) ? " ± " + rounded(reach, 2) : "")};
}

TableCell percent_cell(double share) {
  return {std::isfinite(share) ? std::to_string(std::llround(100 * share)) + '%' : "-"};
}

void print_costs_table(std::span<const SimulationReport> reports) {
  constexpr std::size_t every = 8;
  const auto& longest = std::ranges::max_element(reports, {}, [](const SimulationReport& each) {
                          return each.trace.size();
                        })->trace;
  std::vector<std::string> titles{"best after"};
  std::vector<std::vector<TableCell>> rows;
  for (const SimulationReport& report : reports) {
    rows.push_back({{detail::printable(report.name), true}});
  }
  for (std::size_t mark = every; mark + 1 < longest.size(); mark += every) {
    titles.push_back(rounded(longest[mark].cost, 4) + " steps");
    for (std::size_t i = 0; i < reports.size(); ++i) {
      const std::vector<BestSoFar>& trace = reports[i].trace;
      rows[i].push_back(estimate_cell(trace[std::min(mark, trace.size() - 1)].best));
    }
  }
  if (titles.size() > 1) {
    print('\n' + whole_table(titles, rows));
  }
}

}  // namespace

void print_simulation_json(std::span<const SimulationReport> reports) {
  for (const SimulationReport& report : reports) {
    Value object{{"scheduler", report.name},
                 {"full_cost", report.full_cost.mean},
                 {"kept_best", report.kept_best},
                 {"cut_short", report.cut_short},
                 {"trace", trace_value(report.trace, "best")},
                 {"warnings", report.warnings}};
    set_estimate(object, "best", report.best);
    set_estimate(object, "cost", report.cost);
    set_estimate(object, "held_out", report.held_out);
    set_estimate(object, "seconds", report.seconds);
    print_object_line(object);
  }
}

void print_simulation_table(std::span<const SimulationReport> reports) {
  const bool has_held_out = !std::isnan(reports.front().held_out.mean);
  std::vector<std::string> titles{"scheduler", "best",          "steps",
                                  "saved",     "kept the best", "seconds"};
  std::vector<std::vector<TableCell>> rows;
  for (const SimulationReport& report : reports) {
    rows.push_back({{detail::printable(report.name), true},
                    estimate_cell(report.best),
                    estimate_cell(report.cost),
                    percent_cell(1 - report.cost.mean / report.full_cost.mean),
                    percent_cell(report.kept_best),
                    estimate_cell(report.seconds)});
    if (has_held_out) {
      rows.back().push_back(estimate_cell(report.held_out));
    }
  }
  if (has_held_out) {
    titles.emplace_back("on other seeds");
  }
  print(whole_table(titles, rows));
  print_costs_table(reports);
}

void print_regrets_json(std::span<const MethodReport> reports) {
  for (const MethodReport& report : reports) {
    Value::List tasks;
    for (const TaskReport& task : report.tasks) {
      set_estimate(tasks.emplace_back(
                       Value{{"task", task.task}, {"trace", trace_value(task.trace, "regret")}}),
                   "regret", task.regret);
    }
    Value object{{"method", report.name},
                 {"tasks", Value::list(std::move(tasks))},
                 {"trace", trace_value(report.trace, "regret")}};
    set_estimate(object, "regret", report.trace.back().best);
    if (&report != reports.data()) {
      set_estimate(object, "ratio", regret_ratio(report, reports.front()));
    }
    print_object_line(object);
  }
}

void print_regrets_table(std::span<const MethodReport> reports) {
  std::vector<std::string> titles{"regret"};
  std::vector<std::vector<TableCell>> rows;
  const auto add_row = [&](const std::string& title, const auto& cell_of) {
    std::vector<TableCell>& row =
        rows.emplace_back(std::vector<TableCell>{{detail::printable(title), true}});
    std::ranges::transform(reports, std::back_inserter(row), cell_of);
  };
  for (const MethodReport& report : reports) {
    titles.push_back(detail::printable(report.name));
  }
  const MethodReport& first = reports.front();
  for (std::size_t i = 0; i < first.tasks.size() && first.tasks.size() > 1; ++i) {
    add_row(first.tasks[i].task,
            [&](const MethodReport& report) { return estimate_cell(report.tasks[i].regret); });
  }
  constexpr std::size_t every = 4;
  for (std::size_t i = every - 1; i < first.trace.size(); i += every) {
    add_row("mean after " + rounded(first.trace[i].cost, 4) + (first.is_timed ? " s" : " steps"),
            [&](const MethodReport& report) { return estimate_cell(report.trace[i].best); });
  }
  add_row("ratio to the first", [&](const MethodReport& report) {
    const Estimate ratio = regret_ratio(report, first);
    const std::string interval =
        " (" + rounded(ratio.low, 2) + " to " + rounded(ratio.high, 2) + ')';
    return TableCell{rounded(ratio.mean, 2) +
                     (&report == &first || std::isnan(ratio.low) ? "" : interval)};
  });
  print(whole_table(titles, rows));
}

}  // namespace rung::cli
