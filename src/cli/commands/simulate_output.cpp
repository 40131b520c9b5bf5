#include "cli/commands/simulate_output.hpp"

#include <algorithm>
#include <cmath>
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
    Value::List trace;
    for (const BestSoFar& at : report.trace) {
      set_estimate(trace.emplace_back(Value{{"cost", at.cost}}), "best", at.best);
    }
    Value object{{"scheduler", report.name},
                 {"full_cost", report.full_cost.mean},
                 {"kept_best", report.kept_best},
                 {"cut_short", report.cut_short},
                 {"trace", Value::list(std::move(trace))},
                 {"warnings", report.warnings}};
    set_estimate(object, "best", report.best);
    set_estimate(object, "cost", report.cost);
    set_estimate(object, "held_out", report.held_out);
    set_estimate(object, "seconds", report.seconds);
    std::string line;
    detail::append_json(line, object, {.quote_non_finite = true});
    print(line + '\n');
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

}  // namespace rung::cli
