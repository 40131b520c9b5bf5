#include "rl/algorithms/algorithm.hpp"

#include <chrono>
#include <cmath>
#include <utility>

#include "rl/policy/evaluation.hpp"
#include "rl/settings/presets.hpp"

namespace rung::rl::detail {
namespace {

/// As in RLlib.
constexpr std::size_t episodes_in_mean = 100;
constexpr std::size_t most_weights = 500'000'000;
constexpr std::size_t most_batch_numbers = std::size_t{1} << 32U;

Network fitted(Network network, const EnvironmentSpec& spaces) {
  network.inputs = spaces.observations.size();
  if (spaces.actions.is_discrete()) {
    network.outputs = static_cast<std::size_t>(spaces.actions.choices);
  } else {
    network.outputs = 2 * spaces.actions.size();
    network.head = Head::Gaussian;
  }
  if (spaces.actions.is_discrete() || !network.custom_model.empty()) {
    network.has_free_log_std = network.squashes_mean = false;
  }
  return network;
}

void note_keys_of_other_model(Keys& keys, const Network& network) {
  if (!network.custom_model.empty()) {
    keys.ignore_known(
        {"model/fcnet_hiddens", "model/fcnet_activation", "model/free_log_std",
         "model/vf_share_layers", "vf_share_layers", "hiddens", "policy_layers", "value_layers",
         "init_mean_factor", "init_output_factor", "init_std", "init_logstd"},
        "has no effect on a custom model");
  } else if (network.custom_options != Config()) {
    keys.note("the options of a custom model have no effect without 'model/custom_model'");
  }
}

}  // namespace

std::vector<std::string> Algorithm::configure(const Config& config) {
  Keys keys(name_, config);
  apply_preset(keys, catalog_);
  read(keys, settings_);
  note_keys_of_other_model(keys, settings_.network);
  check_wish(settings_.placement, !settings_.network.custom_model.empty());
  return keys.finish();
}

void Algorithm::check_against(const EnvironmentSpec& spaces) const {
  if (settings_.network.head == Head::QValues && !spaces.actions.is_discrete()) {
    throw InputError(name_ + " needs discrete actions, but those of the config's 'env', " +
                     settings_.task.env + ", are continuous; use PPO");
  }
  std::size_t weights = 0;
  for (const Part& part : dense_layout(fitted(settings_.network, spaces))) {
    weights += part.size();
  }
  if (weights > most_weights) {
    throw InputError("the config's network has " + std::to_string(weights) +
                     " weights; the limit is " + std::to_string(most_weights));
  }
}

void Algorithm::check_batch_size(std::size_t rows, std::string_view key) const {
  if (rows > most_batch_numbers / (network().inputs + network().outputs)) {
    throw InputError("the config's " + quote(key) + " makes " + std::to_string(rows) +
                     " steps, which is more than 2^32 numbers; make it smaller");
  }
}

void Algorithm::setup(const Config& config) {
  for (std::string& notice : configure(config)) {
    trial().warn(std::move(notice));
  }
  const Task& task = settings_.task;
  const std::size_t count = samples_apart() ? settings_.workers : 1;
  const std::size_t copies = settings_.copies() / count;
  std::vector<std::unique_ptr<VectorEnvironment>> environments(count);
  for (auto& environment : environments) {
    environment = catalog_.make_environment(task.env, copies, task.env_config);
  }
  const EnvironmentSpec spaces = environments.front()->spec();
  check_against(spaces);
  plan_ = {.algorithm = name_,
           .task = task,
           .spaces = spaces,
           .network = fitted(settings_.network, spaces),
           .actions = action_affine(spaces.actions, settings_.filters)};
  check_batch_size(copies * settings_.fragment, "rollout_fragment_length");

  seed_ = settings_.seed.value_or(trial().seed());
  random_ = Random(derive_seed(seed_, "training"));
  placement_ = place(settings_.placement, static_cast<bool>(settings_.make_model), trial());
  // Workers that sample apart are threads already.
  placement_.threads = std::max(placement_.threads / static_cast<int>(count), 1);
  learner_spec_ = {.network = plan_.network,
                   .optimizer = settings_.optimizer,
                   .make_model = settings_.make_model,
                   .seed = derive_seed(seed_, "weights")};
  learner_ = make_learner(learner_spec_, placement_);
  if (!settings_.make_model) {
    learner_->set_weights(
        initial_weights(plan_.network, settings_.initialisation, Random(learner_spec_.seed)));
  }

  if (settings_.make_callbacks) {
    callbacks_ = settings_.make_callbacks(settings_.callbacks_config);
  }
  // NOLINTNEXTLINE(modernize-make-unique): it cannot take designated initialisers.
  experience_.reset(new Experience{.observations = {spaces.observations, settings_.filters},
                                   .rewards = {settings_.filters, settings_.gamma},
                                   .episodes = EpisodeLog(episodes_in_mean),
                                   .callbacks = callbacks_.get()});
  for (std::size_t i = 0; i < count; ++i) {
    samplers_.push_back(make_sampler(
        plan_, std::move(environments[i]),
        {.copies = copies, .first_copy = i * copies, .seed = derive_seed(seed_, i)}, *experience_));
  }
  prepare();
}

std::unique_ptr<Learner> Algorithm::clone_learner() const {
  std::unique_ptr<Learner> clone = make_learner(learner_spec_, placement_);
  clone->copy_weights(*learner_);
  return clone;
}

PolicyPlan Algorithm::current_plan() const {
  PolicyPlan plan = plan_;
  plan.observations = experience_->observations.affine();
  plan.exploration = exploration();
  return plan;
}

void Algorithm::sample(Sampler& sampler, Learner& actor, std::size_t rows, Rollout& rollout) const {
  const Exploration how = settings_.explore ? exploration() : Exploration();
  rollout.clear();
  if (settings_.takes_whole_episodes) {
    sampler.play_episodes({.steps = static_cast<std::int64_t>(rows)}, actor, how, rollout);
    return;
  }
  const std::size_t copies = settings_.copies() / samplers_.size();
  const std::size_t fragment =
      settings_.fragment > 0 ? settings_.fragment : (rows + copies - 1) / copies;
  while (rollout.rows() < rows) {
    sampler.take_steps(fragment, actor, how, rollout);
  }
}

void Algorithm::train_for_an_iteration() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point began = Clock::now();
  const std::int64_t goal = steps() + settings_.steps_per_iteration;
  do {
    train();
  } while (steps() < goal || (settings_.seconds_per_iteration > 0 &&
                              std::chrono::duration<double>(Clock::now() - began).count() <
                                  settings_.seconds_per_iteration));
}

void Algorithm::add_evaluation(Result& result) {
  const EvaluationSettings& wanted = settings_.evaluation;
  if (wanted.interval == 0 || wanted.episodes == 0 || iterations_ % wanted.interval != 0) {
    return;
  }
  PolicyPlan plan = current_plan();
  plan.task.env_config = wanted.env_config;
  if (!wanted.explore) {
    plan.exploration = {};
  }
  const std::uint64_t seed =
      derive_seed(derive_seed(seed_, "evaluation"), static_cast<std::uint64_t>(iterations_));
  evaluate(plan, *learner_, catalog_, wanted.episodes, seed, callbacks_.get())
      .report(result, "evaluation/");
  EpisodeLog::respell(result, "evaluation/");
}

Result Algorithm::step() {
  const std::int64_t steps_before = steps();
  const std::int64_t episodes_before = experience_->episodes.episodes();
  ++iterations_;
  Result result;
  bool is_done = false;
  try {
    train_for_an_iteration();
    experience_->episodes.report(result, "");
    add_evaluation(result);
    is_done = settings_.total_steps > 0 && steps() >= settings_.total_steps;
  } catch (const Diverged& diverged) {
    // A retry would only diverge again. NaN ranks worst, which is what a search should learn.
    trial().warn(std::string(diverged.what()) + ", so a trial has ended with a NaN reward");
    EpisodeLog(1).report(result, "");
    is_done = true;
  }
  EpisodeLog::respell(result, "");
  result.set("episodes_this_iter", experience_->episodes.episodes() - episodes_before)
      .set("episodes_total", experience_->episodes.episodes())
      .set("timesteps_this_iter", steps() - steps_before)
      .set("timesteps_total", steps())
      .set("num_env_steps_sampled", steps())
      .set("num_env_steps_sampled_lifetime", steps())
      .set("num_env_steps_trained", trained_steps_)
      .set("info/backend", placement_.describe());
  set_stat(result, "cur_lr", learning_rate());
  report(result);
  if (is_done) {
    result.set("done", true);
  }
  if (callbacks_) {
    callbacks_->on_train_result(result);
  }
  return result;
}

void Algorithm::set_stat(Result& result, std::string_view name, double value) {
  result.set(std::string("info/learner/default_policy/learner_stats/").append(name), value);
}

void Algorithm::set_stats(Result& result, const LossReport& losses) {
  set_stat(result, "total_loss", losses.total);
  set_stat(result, "policy_loss", losses.policy);
  set_stat(result, "vf_loss", losses.value);
  set_stat(result, "entropy", losses.entropy);
  set_stat(result, "grad_gnorm", losses.gradient_norm);
}

}  // namespace rung::rl::detail
