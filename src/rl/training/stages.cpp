#include "rl/training/stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "rung/analysis.hpp"

namespace rung::rl::detail {
namespace {

std::filesystem::path checkpoint_of(const Analysis& experiment, const TrialInfo& trial) {
  if (trial.checkpoints.empty()) {
    throw InputError(fmt::format(
        "its trial {} has no checkpoint; train it with a checkpoint at its end", trial.label));
  }
  const std::optional<CheckpointInfo> at_best_step =
      trial.best_result ? experiment.best_checkpoint(trial.id) : std::nullopt;
  return std::filesystem::absolute(at_best_step.value_or(trial.checkpoints.back()).path)
      .lexically_normal();
}

/// Where one network has hidden layers that its heads share, another has them apart.
const Tensor* counterpart_of(const Part& part, const Snapshot& policy) {
  const std::size_t dot = part.name.find('.');
  const std::string stack = part.name.substr(0, dot);
  std::vector<std::string> names{part.name};
  if (stack == "shared" || stack == "policy" || stack == "value") {
    const std::string other = stack == "shared" ? "policy" : "shared";
    // With both kinds, their numbers count from different places.
    if (find_weights(policy, stack + ".0.weight") == nullptr) {
      names.push_back(other + part.name.substr(dot));
    }
  }
  for (const std::string& name : names) {
    if (const Tensor* saved = find_weights(policy, name);
        saved != nullptr && saved->shape == part.shape) {
      return saved;
    }
  }
  return nullptr;
}

}  // namespace

std::filesystem::path find_previous_stage(const std::filesystem::path& given) {
  if (std::error_code absent; std::filesystem::exists(given / policy_file_name, absent)) {
    return std::filesystem::absolute(given).lexically_normal();
  }
  try {
    const std::filesystem::path path = std::filesystem::weakly_canonical(given);
    if (path.filename() == policy_file_name && exists(path)) {
      return path.parent_path();
    }
    const bool is_trial = exists(path.parent_path() / "rung.db");
    const Analysis experiment = Analysis::open(is_trial ? path.parent_path() : path);
    for (const TrialInfo& trial : experiment.trials()) {
      if (is_trial && trial.dir_name == path.filename()) {
        return checkpoint_of(experiment, trial);
      }
    }
    const TrialInfo& best =
        experiment.trials().size() == 1
            ? experiment.trial(0)
            : experiment.best(experiment.objective().empty() ? maximize("episode_reward_mean")
                                                             : experiment.objective());
    return checkpoint_of(experiment, best);
  } catch (const Error& error) {
    throw InputError(ErrorDetails{
        .key = "previous_stage",
        .message =
            "the config's 'previous_stage' must be a checkpoint, an exported model, a trial or an "
            "experiment: " +
            std::string(error.what())});
  }
}

std::vector<std::string> carry_weights(const Snapshot& policy, Learner& learner) {
  const std::vector<Part> layout = learner.layout();
  std::vector<float> weights = learner.weights();
  std::vector<std::string> fresh;
  for (std::size_t at = 0; const Part& part : layout) {
    if (const Tensor* saved = counterpart_of(part, policy)) {
      std::ranges::copy(saved->numbers, weights.data() + at);
    } else {
      fresh.push_back(part.name);
    }
    at += part.size();
  }
  const auto is_carried_matrix = [&](const Part& part) {
    // A head is of no use on hidden layers that are new.
    return part.shape.size() > 1 && part.name.find("_head.") == std::string::npos &&
           std::ranges::count(fresh, part.name) == 0;
  };
  if (!fresh.empty() && std::ranges::none_of(layout, is_carried_matrix)) {
    throw InputError(ErrorDetails{
        .key = "previous_stage",
        .message = "no layer of the config's 'previous_stage' fits this stage's network"});
  }
  learner.set_weights(weights);
  return fresh;
}

void Stages::begin(const PolicyPlan& plan, const Value& earlier,
                   const std::filesystem::path& parent) {
  earlier_ = earlier.items();
  present_ = {{"stage", plan.network.stage},
              {"algorithm", plan.algorithm},
              {"env", plan.task.env},
              {"parent", parent.empty() ? Value() : Value(parent.string())},
              {"timesteps_total", 0}};
}

void Stages::resume(const Value& saved) {
  earlier_ = saved.items();
  if (earlier_.empty()) {
    throw InputError("the saved policy has no stage");
  }
  present_ = std::move(earlier_.back());
  earlier_.pop_back();
  curve_ = required_field(present_, "curve").items();
}

void Stages::add_iteration(std::int64_t steps, double mean_reward) {
  // Points lie at least 2% apart, so a curve stays small.
  constexpr std::int64_t closest_points = 50;
  present_.set("timesteps_total", steps);
  present_.set("episode_reward_mean", mean_reward);
  if (curve_.empty() ||
      steps - required_field<std::int64_t>(curve_.back(), "0") >= steps / closest_points) {
    curve_.push_back(Value::list({steps, mean_reward}));
  }
}

Value Stages::save() const {
  Value::List all = earlier_;
  all.emplace_back(present_).set("curve", Value::list(curve_));
  return Value::list(std::move(all));
}

void Stages::report(Result& result) const {
  if (!has_parent()) {
    return;
  }
  auto steps = required_field<std::int64_t>(present_, "timesteps_total");
  for (const Value& stage : earlier_) {
    steps += required_field<std::int64_t>(stage, "timesteps_total");
  }
  result.set("info/stage", required_field(present_, "stage"))
      .set("info/parent", required_field(present_, "parent"))
      .set("info/timesteps_of_all_stages", steps);
}

}  // namespace rung::rl::detail
