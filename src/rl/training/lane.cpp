#include "rl/training/lane.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/trainable_access.hpp"

namespace rung::rl::detail {
namespace {

std::size_t divided_upwards(std::size_t total, std::size_t part) {
  return (total + part - 1) / part;
}

std::size_t rounds_in_iteration(const Settings& settings, const RoundShape& shape) {
  // Every step that is sampled is trained on.
  const std::int64_t steps = std::max(settings.steps_per_iteration, settings.trained_per_iteration);
  return std::max<std::size_t>(
      divided_upwards(static_cast<std::size_t>(steps), shape.steps * shape.copies), 1);
}

void refuse_what_cannot_be_fused(const Settings& settings, const Catalog& catalog) {
  const auto refuse_if = [](bool is_so, const char* key, const std::string& reason) {
    if (is_so) {
      throw InputError(ErrorDetails{
          .key = key,
          .message = fmt::format("the config's '{}' cannot be fused: {}; change it, or do not fuse",
                                 key, reason)});
    }
  };
  const Network& network = settings.network;
  refuse_if(!has_tensor_form(catalog, settings.task.env), "env",
            fmt::format("'{}' is neither a classic control task nor a tensor environment",
                        settings.task.env));
  refuse_if(settings.task.processes > 0, "env_processes", "environments step on the device");
  refuse_if(settings.task.horizon > longest_fused_episode, "horizon",
            fmt::format("an episode has at most {} steps", longest_fused_episode));
  refuse_if(!network.custom_model.empty(), "model/custom_model", "only dense networks are stacked");
  refuse_if(network.lstm_cells > 0, "model/use_lstm", "only dense networks are stacked");
  refuse_if(settings.optimizer.kind == OptimizerRule::Kind::Custom, "optimizer",
            "only adam, rmsprop and sgd run on the device");
  refuse_if(settings.placement.backend == Backend::Eigen, "backend",
            "fused trials run on LibTorch");
  refuse_if(settings.takes_whole_episodes, "batch_mode",
            "all trials take the same number of steps");
  refuse_if(settings.seconds_per_iteration > 0, "min_time_s_per_iteration",
            "an iteration is a number of steps, which 'timesteps_per_iteration' sets");
  refuse_if(!settings.shuffles_batches, "shuffle_batch_per_epoch",
            "minibatches are always drawn at random");
  refuse_if(settings.ignores_ends, "no_done_at_end",
            "an episode that terminates is not bootstrapped");
  refuse_if(!settings.explore, "explore", "actions are always drawn");
  refuse_if(static_cast<bool>(settings.make_callbacks), "callbacks", "steps stay on the device");
  refuse_if(!settings.output.empty(), "output", "steps stay on the device");
  refuse_if(settings.rendering.mode != RenderSettings::Mode::Train, "mode",
            "fused trials only train, and 'rung play' renders their checkpoints");
}

MomentSums sums_in(const Value& moments) {
  return {.count = required_field<double>(moments, "count"),
          .means = required_field<std::vector<double>>(moments, "means"),
          .squares = required_field<std::vector<double>>(moments, "squares")};
}

Value as_saved(const MomentSums& sums) {
  return {{"count", sums.count}, {"means", sums.means}, {"squares", sums.squares}};
}

}  // namespace

RoundShape Lane::round_shape_of(const Algorithm& algorithm) {
  const Settings& settings = algorithm.settings();
  const Fusable::Round round = dynamic_cast<const Fusable&>(algorithm).round();
  RoundShape shape{.copies = settings.copies(), .epochs = round.epochs};
  const std::size_t least_steps = divided_upwards(round.batch_size, shape.copies);
  shape.fragment = settings.fragment > 0 ? settings.fragment : least_steps;
  shape.steps = divided_upwards(least_steps, shape.fragment) * shape.fragment;
  if (round.minibatch_size > 0) {
    shape.minibatches = std::max<std::size_t>(shape.steps * shape.copies / round.minibatch_size, 1);
  }
  return shape;
}

Value batch_key_of(const Algorithm& algorithm, const Catalog& catalog) {
  const Settings& settings = algorithm.settings();
  refuse_what_cannot_be_fused(settings, catalog);
  const Network& network = settings.network;
  const OptimizerRule& optimizer = settings.optimizer;
  const FilterSettings& filters = settings.filters;
  const RoundShape round = Lane::round_shape_of(algorithm);
  return Value::list({settings.task.env,
                      settings.task.env_config.to_value(),
                      settings.task.horizon,
                      network.shared,
                      static_cast<int>(network.shared_activation),
                      network.has_free_log_std,
                      settings.splits_trunk,
                      settings.optimizer_name,
                      optimizer.beta1,
                      optimizer.beta2,
                      optimizer.epsilon,
                      round.copies,
                      round.steps,
                      round.fragment,
                      round.epochs,
                      round.minibatches,
                      rounds_in_iteration(settings, round),
                      settings.episodes_in_mean,
                      filters.standardises,
                      filters.normalises_ranges,
                      static_cast<int>(filters.reward_scale),
                      std::isfinite(filters.reward_clip),
                      filters.keeps_only_sign ? Value(*filters.keeps_only_sign) : Value(),
                      filters.scales_actions,
                      filters.clips_actions,
                      settings.placement.needs_gpu,
                      settings.placement.gpu_share > 0});
}

Lane::Lane(std::unique_ptr<Algorithm> algorithm, Trial& trial)
    : algorithm_(std::move(algorithm)), fusable_(dynamic_cast<Fusable&>(*algorithm_)) {
  rung::detail::TrainableAccess::attach(*algorithm_, trial);
  algorithm_->is_fused_ = true;
  algorithm_->setup(trial.config());
  if (const Network& network = algorithm_->network();
      network.sees_pictures() || network.head == Head::MultiAction) {
    throw InputError(ErrorDetails{
        .key = "env",
        .message = fmt::format("the config's 'env' cannot be fused: {}",
                               network.sees_pictures()
                                   ? "its observations are pictures"
                                   : "its actions are neither one choice nor reals alone")});
  }
  const RoundShape shape = round_shape_of(*algorithm_);
  steps_per_round_ = static_cast<std::int64_t>(shape.steps * shape.copies);
  steps_per_iteration_ = steps_per_round_ * static_cast<std::int64_t>(
                                                rounds_in_iteration(algorithm_->settings(), shape));
}

FusedSpec Lane::fused_spec(const Placement& placement) const {
  const Algorithm& own = *algorithm_;
  const Settings& settings = own.settings();
  const FilterSettings& filters = settings.filters;
  const RoundShape round = round_shape_of(own);
  const std::int64_t time_limit = own.samplers_.front().time_limit();
  return {.network = own.network(),
          .optimizer = settings.optimizer,
          .is_ppo = is_ppo(),
          .round = round,
          .rounds = rounds_in_iteration(settings, round),
          .environment = tensor_form_of(own.catalog(), settings.task, own.environment_spec()),
          .time_limit =
              time_limit > 0 ? std::min(time_limit, longest_fused_episode) : longest_fused_episode,
          .observations = own.experience().observations.affine(),
          .actions = own.plan_.actions,
          .standardises_observations = filters.standardises,
          .keeps_only_sign = filters.keeps_only_sign.value_or(own.environment_spec().clip_rewards),
          .clips_rewards = std::isfinite(filters.reward_clip),
          .scales_rewards = filters.reward_scale != RewardScale::None,
          .scales_by_returns = filters.reward_scale == RewardScale::Returns,
          .listed_episodes = own.experience().episodes.window(),
          .gpu = placement.gpu};
}

RowState Lane::hand_over(const Placement& placement) {
  Algorithm& own = *algorithm_;
  own.backend_ = "fused " + placement.describe();
  // A learner for each of thousands of lanes would fill the host's memory.
  const std::unique_ptr<Learner> learner = std::move(own.learner_);
  const KlPenalty* penalty = fusable_.kl_penalty();
  return {.weights = learner->weights(),
          .optimizer = learner->optimizer_state(),
          .random = own.random_.state(),
          .kl_coeff = penalty != nullptr ? penalty->weight : 0,
          .copies = own.samplers_.front().copy_states(),
          .observations = sums_in(own.experience().observations.save()),
          .rewards = sums_in(required_field(own.experience().rewards.save(), "moments"))};
}

void Lane::with_state(const RowState& state, const std::function<void(Algorithm&)>& use) {
  Algorithm& own = *algorithm_;
  own.learner_ = make_learner(own.learner_spec_, own.placement_);
  own.learner_->set_weights(state.weights);
  own.learner_->set_optimizer_state(state.optimizer);
  own.random_ = Random(state.random);
  own.samplers_.front().set_copy_states(state.copies);
  own.experience().observations.restore(as_saved(state.observations));
  Value rewards = own.experience().rewards.save();
  rewards.set("moments", as_saved(state.rewards));
  own.experience().rewards.restore(rewards);
  use(own);
  own.learner_.reset();
}

Rates<float> Lane::rates(std::size_t rounds_ahead) const {
  const Settings& settings = algorithm_->settings();
  const std::int64_t steps =
      algorithm_->steps() + static_cast<std::int64_t>(rounds_ahead) * steps_per_round_;
  // PPO reads its schedules before it samples, and A2C afterwards.
  const PolicyLoss loss = fusable_.loss_at(is_ppo() ? steps : steps + steps_per_round_);
  const KlPenalty* penalty = fusable_.kl_penalty();
  const auto narrow = [](double number) { return static_cast<float>(number); };
  return {.learning_rate = narrow(settings.learning_rate.at(steps)),
          .max_norm = settings.optimizer.max_norm,
          .gamma = narrow(settings.gamma),
          .lambda = narrow(fusable_.round().lambda),
          .reward_clip = narrow(settings.filters.reward_clip),
          .clip = loss.clip,
          .value_coeff = loss.value_coeff,
          .value_clip = loss.value_clip,
          .entropy_coeff = loss.entropy_coeff,
          .kl_high = penalty != nullptr ? narrow(penalty->high * penalty->target) : no_limit,
          .kl_low = penalty != nullptr ? narrow(penalty->low * penalty->target) : 0};
}

Result Lane::result(const RowReport& report) {
  Algorithm& own = *algorithm_;
  if (report.has_bad_step) {
    throw Error(fmt::format(
        "the environment '{}' gave NaN or infinity in a state, an observation or a reward",
        own.settings().task.env));
  }
  return own.iterate([&] {
    own.experience().steps += steps_per_iteration_;
    own.trained_steps_ += steps_per_iteration_;
    fusable_.take_losses(report.losses, report.explained_variance);
    if (report.has_diverged) {
      throw Diverged();
    }
    if (KlPenalty* penalty = fusable_.kl_penalty()) {
      penalty->weight = report.kl_coeff;
    }
    EpisodeLog& episodes = own.experience().episodes;
    episodes.count_unlisted(report.episodes - std::ssize(report.latest));
    for (const RowReport::Episode& episode : report.latest) {
      episodes.add(Episode{.length = episode.length, .reward = episode.reward});
    }
  });
}

}  // namespace rung::rl::detail
