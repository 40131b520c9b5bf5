#include "cli/commands/run_dry.hpp"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "cli/commands/console.hpp"
#include "cli/commands/run_log.hpp"
#include "cli/spec/built_in_methods.hpp"
#include "cli/spec/method_choice.hpp"
#include "core/engine/defaults.hpp"
#include "core/engine/trial_proposer.hpp"
#include "core/text/json_text.hpp"
#include "executors/programs/command_check.hpp"

namespace rung::cli {
namespace {

void print_planned_trial(const spec::Specification& spec, const Value& run, const Value& config) {
  const detail::JsonStyle strict{.quote_non_finite = true};
  std::string line = R"({"experiment": )";
  detail::append_json_text(line, spec.experiment.name);
  detail::append_json(line.append(R"(, "run": )"), run, strict);
  detail::append_json(line.append(R"(, "config": )"), config, strict);
  detail::append_json(line.append(R"(, "stop": )"), spec.stop, strict);
  print(line.append("}\n"));
}

void print_unresolved_space(const spec::Specification& spec) {
  print_planned_trial(
      spec, spec.varies_run ? spec.settings.find("run")->value.to_value() : spec.run_of({}),
      spec.config.to_value());
}

/// It asks the engine's own trial proposer, so these are the trials of a run that learns nothing.
void print_each_trial(const spec::Specification& spec) {
  detail::Plan plan = detail::with_defaults_settled({.experiment = spec.experiment});
  plan.experiment.storage = {};
  plan.identity.seed = spec.experiment.seed.value_or(0);
  detail::TrialProposer proposer(plan);
  const detail::Quota quota = proposer.quota();
  for (TrialId trial = 0; !quota.searched || trial - quota.points < *quota.searched; ++trial) {
    const bool is_point = trial < quota.points;
    const detail::Proposal proposal =
        proposer.propose({.trial = trial,
                          .source = is_point ? detail::Source::Point : detail::Source::Searcher,
                          .index = is_point ? trial : trial - quota.points});
    if (proposal.kind != Suggestion::Kind::Config) {
      return;
    }
    Value config = proposal.created.config.to_value();
    if (spec.varies_run) {
      config.erase(spec::run_key);
    }
    print_planned_trial(spec, spec.run_of(proposal.created.config), config);
  }
}

}  // namespace

void list_trials(std::vector<spec::Specification> specs, Registry& registry) {
  spec::add_built_in_methods(registry);
  // Experiments that run together share their plug-ins.
  const bool has_plugins =
      std::ranges::any_of(specs, [](const auto& spec) { return !spec.plugins.empty(); });
  std::vector<bool> is_listable;
  spec::Notices notices;
  for (spec::Specification& spec : specs) {
    spec::check_with_library(spec);
    is_listable.push_back(spec::choose_methods(spec, registry, has_plugins) &&
                          !spec.experiment.searcher.make()->is_adaptive());
    detail::check_placeholders(spec.program.command, spec.experiment);
    notices.insert(notices.end(), spec.notices.begin(), spec.notices.end());
    if (const std::int64_t samples = spec.experiment.num_samples;
        detail::gets_auto_search(spec.experiment) && (samples > 1 || samples == unlimited)) {
      notices.push_back(spec.experiment.name +
                        ": these configs are random draws; in a real run the searcher auto picks "
                        "the later ones by the results");
    }
    for (const std::string& obstacle : spec.obstacles) {
      notices.push_back(obstacle + " (a real run is refused)");
    }
  }
  print_notices(notices);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (is_listable[i]) {
      print_each_trial(specs[i]);
    } else {
      print_unresolved_space(specs[i]);
    }
  }
}

}  // namespace rung::cli
