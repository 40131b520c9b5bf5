#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "cli/commands/command.hpp"
#include "cli/commands/console.hpp"
#include "cli/commands/listing_choices.hpp"
#include "cli/commands/table.hpp"
#include "core/base/config_access.hpp"
#include "core/base/paths.hpp"
#include "core/text/json_text.hpp"
#include "output/terminal/terminal_text.hpp"

namespace rung::cli {
namespace {

std::string lineage_as_json(const Analysis& analysis, const std::vector<Ancestor>& line) {
  Value::List stretches;
  for (const Ancestor& ancestor : line) {
    stretches.push_back({{"trial_id", analysis.trial(ancestor.trial).label},
                         {"from_iteration", ancestor.from_iteration},
                         {"to_iteration", ancestor.to_iteration},
                         {"config", ancestor.config.to_value()}});
  }
  std::string text;
  detail::append_json(text, Value::list(std::move(stretches)), {.quote_non_finite = true});
  return text + '\n';
}

/// Shows the parameters that changed between ancestors, or all of them if there is only one row.
std::string lineage_as_table(const Analysis& analysis, const std::vector<Ancestor>& line) {
  std::vector<std::string> titles{"trial_id", "iterations"};
  std::vector<std::vector<TableCell>> rows;
  rows.reserve(line.size());
  for (const Ancestor& ancestor : line) {
    rows.push_back({{analysis.trial(ancestor.trial).label, true},
                    {fmt::format("{} to {}", ancestor.from_iteration + 1, ancestor.to_iteration)}});
  }
  for (const Field& last : detail::leaves(line.back().config.to_value())) {
    const auto value_in = [&](const Ancestor& ancestor) {
      return ancestor.config.get_or(last.key, Value());
    };
    if (line.size() > 1 && std::ranges::count(line, last.value, value_in) == std::ssize(line)) {
      continue;
    }
    titles.push_back(last.key);
    for (std::size_t i = 0; i < line.size(); ++i) {
      rows[i].push_back(short_cell(value_in(line[i]), false));
    }
  }
  return whole_table(titles, rows);
}

/// It reads the other trials only if it has taken over the state of one.
std::pair<Analysis, TrialId> open_for_lineage(const Arguments& arguments) {
  const std::optional<std::string> word = arguments.find("trial");
  if (!word) {
    const Analysis analysis = open_listed(arguments);
    if (analysis.objective().empty()) {
      throw InputError("the experiment has no objective, so name a trial with --trial");
    }
    return {analysis, analysis.best().id};
  }
  const auto [analysis, named] = open_listed_trials(arguments, std::span(&*word, 1), false);
  const bool has_donor =
      std::ranges::any_of(analysis.trial(named.front()).restarts,
                          [](const Restart& restart) { return restart.donor.has_value(); });
  return {has_donor ? open_listed(arguments) : analysis, named.front()};
}

int show_lineage(const Arguments& arguments, Registry& /*registry*/) {
  const auto [analysis, id] = open_for_lineage(arguments);
  const std::vector<Ancestor> line = analysis.lineage(id);
  print(arguments.has("json") ? lineage_as_json(analysis, line) : lineage_as_table(analysis, line));
  return 0;
}

}  // namespace

Command lineage_command() {
  return {.name = "lineage",
          .summary = "Show the configs that a trial's state was trained with",
          .usages = {"DIR [--trial ID] [--json]"},
          .flags = {{.name = "trial",
                     .value_name = "ID",
                     .help = "By id, number or name; the best by default"},
                    {.name = "json", .help = "An array with an object for each stretch"}},
          .positional = {"DIR"},
          .examples = {{"The schedule that population based training found",
                        "rung lineage rung_results/pbt"}},
          .run = show_lineage};
}

}  // namespace rung::cli
