// Checkpoints and exports. A checkpoint holds state alone: the config in force is always the new
// one, and state that no longer applies starts afresh.

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "rl/training/algorithm.hpp"

namespace rung::rl::detail {
namespace {

constexpr const char* trainer_file_name = "trainer.safetensors";

/// Refuses differences that leave the weights' shapes alone, but would turn the policy into noise.
void check_same_meaning(const Network& saved, const Network& wanted) {
  const bool has_branches = !saved.policy.empty() || !saved.value.empty();
  if (saved.custom_model != wanted.custom_model) {
    throw InputError(
        "the checkpoint is of another 'model/custom_model': " +
        (saved.custom_model.empty() ? "none" : fmt::format("'{}'", saved.custom_model)));
  }
  if (saved.custom_model.empty() &&
      ((!saved.shared.empty() && saved.shared_activation != wanted.shared_activation) ||
       (has_branches && saved.branch_activation != wanted.branch_activation))) {
    throw InputError("the checkpoint was trained with another 'model/fcnet_activation'");
  }
  if (saved.head != wanted.head || saved.choice_counts != wanted.choice_counts) {
    throw InputError("the checkpoint was trained for other actions");
  }
  if (saved.atoms != wanted.atoms) {
    throw InputError("the checkpoint was trained with another 'v_min' or 'v_max'");
  }
  if (saved.frames != wanted.frames || saved.convolutions != wanted.convolutions ||
      saved.convolution_activation != wanted.convolution_activation) {
    throw InputError("the checkpoint was trained on other frames, or with other convolutions");
  }
}

/// Returns true if the moments had to be estimated, because an exported model does not store them.
bool take_over_normaliser(const PolicyPlan& before, const std::optional<Value>& trained,
                          ObservationFilter& filter) {
  if (before.observations.scale.size() != filter.affine().scale.size()) {
    return false;
  }
  if (trained) {
    filter.restore(required_field(*trained, "observations"));
    return false;
  }
  double steps = 0;
  for (const Value& stage : before.stages.items()) {
    steps += required_field<double>(stage, "timesteps_total");
  }
  return filter.adopt(before.observations, steps);
}

bool has_scaled_rewards(const Value& trainer) {
  return required_field<int>(trainer, "rewards/kind") != static_cast<int>(RewardScale::None);
}

}  // namespace

void Algorithm::save(const std::filesystem::path& dir) {
  write_policy(current_plan(), *learner_, dir / policy_file_name);
  Value::List samplers;
  for (const Sampler& sampler : samplers_) {
    samplers.push_back(sampler.save());
  }
  const OptimizerState optimizer = learner_->optimizer_state();
  Snapshot saved{
      .metadata = {
          {"iterations", iterations_},
          {"steps", steps()},
          {"trained_steps", trained_steps_},
          {"seed", seed_},
          {"random", serialize(random_)},
          {"optimizer", {{"name", settings_.optimizer_name}, {"updates", optimizer.updates}}},
          {"observations", experience_->observations.save()},
          {"rewards", experience_->rewards.save()},
          {"episodes", experience_->episodes.save()},
          {"samplers", Value::list(std::move(samplers))}}};
  saved.put("optimizer.memory", optimizer.memory);
  save_own(saved);
  saved.write(dir / trainer_file_name);
}

void Algorithm::restore(const std::filesystem::path& dir) {
  if (std::error_code ignored; !std::filesystem::exists(dir / trainer_file_name, ignored)) {
    throw InputError(fmt::format(
        "'{}' has no {}; only a checkpoint can be trained on, and 'rung best' names one",
        dir.string(), trainer_file_name));
  }
  const Snapshot policy = Snapshot::read(dir / policy_file_name);
  const Snapshot saved = Snapshot::read(dir / trainer_file_name);
  const Value& metadata = saved.metadata;
  const PolicyPlan before = read_plan(policy);
  if (before.algorithm != name_) {
    throw InputError(
        fmt::format("the checkpoint is of {}, so {} cannot carry it on", before.algorithm, name_));
  }
  learner_->set_weights(read_weights(policy, learner_->layout()));
  check_same_meaning(before.network, plan_.network);
  if (required_field(metadata, "optimizer/name").text() == settings_.optimizer_name) {
    const std::size_t size = learner_->optimizer_state().memory.size();
    learner_->set_optimizer_state(
        {.updates = required_field<std::int64_t>(metadata, "optimizer/updates"),
         .memory = saved.numbers("optimizer.memory", size)});
  }

  iterations_ = required_field<std::int64_t>(metadata, "iterations");
  trained_steps_ = required_field<std::int64_t>(metadata, "trained_steps");
  experience_->steps = required_field<std::int64_t>(metadata, "steps");
  experience_->observations.restore(required_field(metadata, "observations"));
  follow_reward_scale(has_scaled_rewards(metadata));
  experience_->rewards.restore(required_field(metadata, "rewards"));
  if (before.observations != experience_->observations.affine() ||
      before.actions != plan_.actions) {
    trial().warn(
        "the checkpoint's network was trained on observations or actions that were scaled "
        "otherwise, so it will act differently; to carry it on, keep its observation_filter, "
        "normalize_actions and normalize_ranges");
  }
  const bool is_same_task = before.task.is_same_as(settings_.task);
  experience_->episodes.restore(required_field(metadata, "episodes"), !is_same_task);
  // Trials that start from one checkpoint must still differ by their seeds.
  if (required_field<std::uint64_t>(metadata, "seed") == seed_ && is_root()) {
    random_ = random_from(required_field(metadata, "random"));
    if (is_same_task) {
      restore_samplers(required_field(metadata, "samplers"));
    }
  }
  stages_.resume(before.stages);
  write_stages();
  restore_own(saved);
}

/// A value network that has learnt returns in their own units would miss scaled ones by more than
/// `vf_clip_param`, and would then never learn again.
void Algorithm::follow_reward_scale(bool were_scaled) {
  if (were_scaled == experience_->rewards.scales()) {
    return;
  }
  if (!settings_.scales_rewards_unasked) {
    trial().warn(fmt::format(
        "the weights were trained on {} rewards and now get {} ones, so their values are far off; "
        "to carry them on, set the 'reward_filter' that they had",
        were_scaled ? "scaled" : "unscaled", were_scaled ? "unscaled" : "scaled"));
    return;
  }
  if (is_fused_) {
    throw InputError(ErrorDetails{
        .key = "reward_filter",
        .message = "the checkpoint was trained on unscaled rewards, and fused trials share their "
                   "filters; set 'reward_filter' to NoFilter, or do not fuse"});
  }
  experience_->rewards.stop_scaling();
}

void Algorithm::begin_stage() {
  const std::filesystem::path parent = find_previous_stage(settings_.previous_stage);
  const Snapshot policy = Snapshot::read(parent / policy_file_name);
  const PolicyPlan before = read_plan(policy);
  if (const std::vector<std::string> fresh = carry_weights(policy, *learner_); !fresh.empty()) {
    trial().warn(fmt::format("the previous stage has no weights that fit {}, so those start afresh",
                             to_string(fresh)));
  }
  std::optional<Value> trained;
  if (std::error_code absent; std::filesystem::exists(parent / trainer_file_name, absent)) {
    trained = Snapshot::read(parent / trainer_file_name).metadata;
  }
  // An export of the first release does not say, so it is trusted to match a filter that is asked
  // for.
  if (trained || before.has_scaled_rewards || settings_.scales_rewards_unasked) {
    follow_reward_scale(trained ? has_scaled_rewards(*trained) : before.has_scaled_rewards);
  }
  const bool is_adopted = take_over_normaliser(before, trained, experience_->observations);
  const auto activation_of = [](const Network& of) {
    return of.shared.empty() ? of.branch_activation : of.shared_activation;
  };
  if (activation_of(before.network) != activation_of(network())) {
    trial().warn(
        "the previous stage had another 'model/fcnet_activation', so its weights act otherwise");
  }
  if (!is_adopted && before.observations != experience_->observations.affine()) {
    trial().warn(
        "the previous stage saw observations that were scaled otherwise; to carry it on, keep its "
        "observation_filter and normalize_ranges");
  }
  stages_.begin(plan_, before.stages, parent);
  write_stages();
}

void Algorithm::write_stages() const {
  if (!stages_.has_parent() || !is_root()) {
    return;
  }
  Value::List earlier = stages_.save().items();
  earlier.pop_back();
  const std::filesystem::path file = trial().dir() / "earlier_stages.json";
  if (!(std::ofstream(file) << metadata_to_json(Value::list(std::move(earlier))) << '\n'
                            << std::flush)) {
    throw Error(fmt::format("cannot write '{}'", file.string()));
  }
}

void Algorithm::restore_samplers(const Value& metadata) {
  const Value::List& saved = metadata.items();
  for (std::size_t i = 0; i < std::min(saved.size(), samplers_.size()); ++i) {
    if (!samplers_[i].restore(saved[i])) {
      trial().warn(
          fmt::format("the environment '{}' did not repeat its episode, so a new one begins after "
                      "each restore; to resume exactly, override its save() and restore()",
                      settings_.task.env));
    }
  }
}

void Algorithm::export_model(const std::filesystem::path& dir) {
  const PolicyPlan plan = current_plan();
  write_policy(plan, *learner_, dir / policy_file_name);
  if (network().lstm_cells > 0) {
    trial().warn("a model with an LSTM is exported as safetensors alone");
    return;
  }
  const TorchBackend* torch = nullptr;
  try {
    torch = &torch_backend();
  } catch (const InputError& absence) {
    trial().warn(std::string("the model is exported as safetensors alone, because ") +
                 absence.what());
    return;
  }
  torch->write_script(learner_spec_, learner_->weights(), plan.observations, plan.actions,
                      dir / "policy.pt");
}

}  // namespace rung::rl::detail
