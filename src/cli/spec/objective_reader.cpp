#include "cli/spec/objective_reader.hpp"

#include <fmt/core.h>

#include <optional>
#include <string>

#include "cli/spec/goal_readers.hpp"

namespace rung::spec {
namespace {

struct PartialObjective {
  std::string metric = {};
  std::optional<Mode> mode = {};
};

/// A user's own method may mean something else by these options, so nothing is refused here.
void take_from_options(const Item& options, PartialObjective& objective) {
  const auto text_at = [&](std::string_view key) {
    const Item* found = options.find(key);
    return found != nullptr && found->kind == Value::Kind::Text ? found->scalar.text() : "";
  };
  const std::string reward_attr = text_at("reward_attr");
  const std::string metric = reward_attr.empty() ? text_at("metric") : reward_attr;
  const std::string mode = reward_attr.empty() ? text_at("mode") : "max";
  if (objective.metric.empty()) {
    objective.metric = metric;
  }
  if (!objective.mode && (metric.empty() || metric == objective.metric) &&
      (mode == "min" || mode == "max")) {
    objective.mode = mode == "min" ? Mode::Min : Mode::Max;
  }
}

/// Empty unless the experiment is one of reinforcement learning.
std::string mean_reward_of(const Settings& settings) {
  if (const Setting* stop = settings.find("stop")) {
    for (const Entry& threshold : stop->value.entries) {
      if (is_mean_reward(threshold.key)) {
        return threshold.key;
      }
    }
  }
  return settings.find("env") != nullptr ? "episode_reward_mean" : "";
}

void take_from_objectives(const Setting& several, PartialObjective& objective) {
  for (const Objective& each : objectives_in(several)) {
    if (objective.metric.empty() || objective.metric == each.metric) {
      objective = {.metric = each.metric, .mode = objective.mode.value_or(each.mode)};
    }
  }
}

Objective with_scope(Objective objective, const Setting* scope) {
  if (scope != nullptr && scope->one_of({"last", "best"}) == "best") {
    if (objective.empty()) {
      scope->refuse(scope->is_flag ? "needs --metric and --mode, to say which step is best"
                                   : "needs 'metric' and 'mode', to say which step is best");
    }
    objective.scope = Scope::Best;
  }
  return objective;
}

}  // namespace

bool is_mean_reward(std::string_view metric) {
  return metric == "episode_reward_mean" || metric == "sampler_results/episode_reward_mean" ||
         metric == "env_runners/episode_return_mean";
}

Objective read_objective(const Settings& settings) {
  const Setting* metric = settings.find("metric");
  const Setting* mode = settings.find("mode");
  PartialObjective objective{.metric = metric != nullptr ? metric->text() : ""};
  if (mode != nullptr) {
    objective.mode = mode->one_of({"min", "max"}) == "min" ? Mode::Min : Mode::Max;
  }
  if (const Setting* several = settings.find("objectives")) {
    take_from_objectives(*several, objective);
  }
  for (const char* key : {"scheduler_config", "searcher_config"}) {
    if (const Setting* options = settings.find(key)) {
      take_from_options(options->value, objective);
    }
  }
  if (objective.metric.empty()) {
    objective.metric = mean_reward_of(settings);
  }
  if (!objective.mode && is_mean_reward(objective.metric)) {
    objective.mode = Mode::Max;
  }
  if (metric != nullptr && !objective.mode) {
    metric->refuse(metric->is_flag
                       ? "needs --mode min or --mode max, to say which way is better"
                       : "needs 'mode: min' or 'mode: max', to say which way is better");
  }
  if (mode != nullptr && objective.metric.empty()) {
    mode->refuse(fmt::format("needs {}, the result field to judge trials by",
                             mode->is_flag ? "--metric" : "'metric'"));
  }
  return with_scope(objective.mode && !objective.metric.empty()
                        ? Objective{objective.metric, *objective.mode}
                        : Objective(),
                    settings.find("scope"));
}

}  // namespace rung::spec
