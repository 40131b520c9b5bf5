#include "cli/commands/listing_choices.hpp"

#include <fmt/core.h>

#include "rung/error.hpp"

namespace rung::cli {
namespace {

const std::string& listed_dir(const Arguments& arguments) {
  const std::string& dir = arguments.positional.front();
  if (dir.empty()) {
    throw InputError("DIR is empty; it must be an experiment's directory, LOCAL_DIR/NAME");
  }
  return dir;
}

}  // namespace

Analysis open_listed(const Arguments& arguments) { return Analysis::open(listed_dir(arguments)); }

detail::OpenedTrials open_listed_trials(const Arguments& arguments,
                                        std::span<const std::string> words, bool what_followed) {
  return detail::open_trials(listed_dir(arguments), words, what_followed);
}

std::vector<Flag> ranking_flags() {
  return {{.name = "metric",
           .value_name = "FIELD",
           .help = "The result field to rank by, if not the experiment's own",
           .group = "Ranking"},
          {.name = "mode",
           .value_name = "min|max",
           .help = "Whether lower or higher is better",
           .choices = {"min", "max"},
           .group = "Ranking"},
          {.name = "scope",
           .value_name = "last|best",
           .help = "Whether a trial's last or its best step counts",
           .choices = {"last", "best"},
           .group = "Ranking"}};
}

Objective chosen_objective(const Arguments& arguments, const Objective& stored) {
  const std::optional<std::string> mode = arguments.find("mode");
  if (mode && mode != "min" && mode != "max") {
    throw InputError(fmt::format("--mode is '{}', but must be min or max", *mode));
  }
  const std::string metric = arguments.find("metric").value_or(stored.metric);
  if (metric.empty()) {
    throw InputError(
        std::string(stored.empty() ? "the experiment has no objective" : "--metric is empty") +
        "; say what to rank by, as in --metric loss --mode min");
  }
  if (!mode && metric != stored.metric) {
    throw InputError(fmt::format(
        "--metric '{}' needs --mode min or --mode max, to say which way is better", metric));
  }
  Objective chosen = metric == stored.metric ? stored : Objective{metric};
  if (mode) {
    chosen.mode = mode == "min" ? Mode::Min : Mode::Max;
  }
  return with_chosen_scope(arguments, chosen);
}

Objective with_chosen_scope(const Arguments& arguments, Objective objective) {
  if (const std::optional<std::string> scope = arguments.find("scope")) {
    if (scope != "last" && scope != "best") {
      throw InputError(fmt::format("--scope is '{}', but must be last or best", *scope));
    }
    objective.scope = scope == "best" ? Scope::Best : Scope::Last;
  }
  return objective;
}

}  // namespace rung::cli
