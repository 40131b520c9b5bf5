#include "rung/rl/policy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rl/catalog/entries.hpp"
#include "rl/policy/evaluation.hpp"

namespace rung::rl {

struct Policy::Parts {
  Catalog catalog;
  detail::PolicyPlan plan = {};
  std::unique_ptr<detail::Learner> learner = {};
  std::vector<float> observation = {};
  std::vector<float> outputs = {};
  std::vector<float> action = {};

  void load(const detail::Snapshot& saved) {
    plan = detail::read_plan(saved);
    detail::LearnerSpec spec{.network = plan.network};
    const std::string& model = plan.network.custom_model;
    if (model.empty()) {
      // Before anything is built to sizes that the file only claims.
      detail::read_weights(saved, detail::dense_layout(plan.network));
    } else if (const auto& models = detail::entries_of(catalog).models; models.contains(model)) {
      spec.make_model = models.at(model);
    } else {
      throw InputError("its model " + detail::quote(model) +
                       " is not registered; give the catalog or the --plugin that has it");
    }
    learner = detail::make_learner(spec, {.uses_torch = !model.empty()});
    learner->set_weights(detail::read_weights(saved, learner->layout()));
    observation.resize(plan.network.inputs);
    outputs.resize(plan.network.outputs);
    action.resize(plan.spaces.actions.size());
  }

  ChosenAction act(std::span<const float> raw, const detail::Exploration& exploration,
                   Random& random) {
    if (raw.size() != observation.size()) {
      throw InputError("the observation has " + std::to_string(raw.size()) +
                       " numbers, but the policy takes " + std::to_string(observation.size()));
    }
    if (!std::ranges::all_of(raw, [](float number) { return std::isfinite(number); })) {
      throw InputError("the observation holds NaN or infinity");
    }
    detail::transform(plan.observations, raw, observation);
    learner->infer(observation, outputs, {});
    detail::choose_action(plan.network.head, exploration, outputs, action, random);
    detail::transform(plan.actions, action, action);
    return {action};
  }
};

Policy::Policy(const std::filesystem::path& saved, const Catalog& catalog)
    : parts_(std::make_unique<Parts>(Parts{.catalog = catalog})) {
  std::error_code ignored;
  const std::filesystem::path file =
      std::filesystem::is_directory(saved, ignored) ? saved / detail::policy_file_name : saved;
  if (file != saved && !std::filesystem::exists(file, ignored)) {
    throw InputError(detail::quote(saved.string()) + " has no " + detail::policy_file_name +
                     "; give an RL algorithm's checkpoint or exported model");
  }
  const detail::Snapshot snapshot = detail::Snapshot::read(file);
  try {
    parts_->load(snapshot);
  } catch (const InputError& error) {
    throw InputError("cannot load the policy " + detail::quote(file.string()) + ": " +
                     error.what());
  }
}

Policy::Policy(Policy&&) noexcept = default;
Policy& Policy::operator=(Policy&&) noexcept = default;
Policy::~Policy() = default;

const EnvironmentSpec& Policy::spec() const { return parts_->plan.spaces; }

ChosenAction Policy::act(std::span<const float> observation) {
  Random unused(0);
  return parts_->act(observation, {}, unused);
}

ChosenAction Policy::act(std::span<const float> observation, Random& random) {
  return parts_->act(observation, parts_->plan.exploration, random);
}

Result Policy::evaluate(const EvaluationOptions& options) {
  if (options.episodes < 1 || options.episodes > detail::most_copies) {
    throw InputError("episodes is " + std::to_string(options.episodes) + "; it must be from 1 to " +
                     std::to_string(detail::most_copies));
  }
  detail::PolicyPlan plan = parts_->plan;
  if (options.env && options.env != plan.task.env) {
    plan.task = {.env = *options.env};
  }
  plan.task.env_config = options.env_config.value_or(plan.task.env_config);
  if (!options.env &&
      std::ranges::count(detail::environment_names(parts_->catalog), plan.task.env) == 0) {
    throw InputError("the policy's environment, " + detail::quote(plan.task.env) +
                     ", is not registered; give the catalog or the --plugin that has it");
  }
  if (!options.explore) {
    plan.exploration = {};
  }
  Result result;
  detail::evaluate(plan, *parts_->learner, parts_->catalog, options.episodes, options.seed, nullptr)
      .report(result, "");
  return result.set("episodes", options.episodes);
}

}  // namespace rung::rl
