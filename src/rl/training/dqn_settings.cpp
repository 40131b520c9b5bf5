#include "rl/training/dqn_settings.hpp"

#include "rl/training/rainbow_keys.hpp"

namespace rung::rl::detail {
namespace {

void read_q_network(Keys& keys, Settings& settings) {
  Network& network = settings.network;
  network.head = Head::QValues;
  network.has_value = keys.flag({"dueling"}, true);
  network.policy = keys.widths({"hiddens"}, {256});
  network.value = network.has_value ? network.policy : std::vector<std::size_t>();
  network.branch_activation = Activation::Relu;
  read_rainbow_keys(keys, settings);
  keys.ignore({"vf_share_layers", "model/vf_share_layers", "model/free_log_std"},
              "has no effect on DQN");
  keys.refuse_unread("tau=1", "the target network is replaced whole");
  keys.refuse_unread("td_error_loss_fn=huber", "the loss is always Huber's");
}

/// What RLlib's older keys give fractions of.
double read_old_length(Keys& keys) {
  return keys.real({"schedule_max_timesteps"}, 100'000, at_least_zero);
}

void read_exploration(Keys& keys, double old_length, DqnSettings& dqn) {
  const double length = keys.real(
      {"exploration_config/epsilon_timesteps"},
      old_length * keys.real({"exploration_fraction"}, 0.1, at_least_zero), at_least_zero);
  dqn.epsilon = Schedule::ramp(
      keys.real({"exploration_config/initial_epsilon"}, 1, unit_interval),
      keys.real({"exploration_config/final_epsilon", "exploration_final_eps"}, 0.02, unit_interval),
      length);
  if (const auto points = keys.find({"epsilon"})) {
    dqn.epsilon = points->schedule(unit_interval);
  }
  const std::optional<ConfigEntry> type = keys.find({"exploration_config/type"});
  const std::size_t kind =
      type
          ? type->choice({"EpsilonGreedy", "PerWorkerEpsilonGreedy", "SoftQ", "StochasticSampling"})
          : 0;
  const bool is_soft = keys.flag({"soft_q"}, false) || kind > 1;
  dqn.has_epsilon_per_worker = keys.flag({"per_worker_exploration"}, kind == 1) && !is_soft;
  if (is_soft) {
    dqn.temperature =
        keys.real({"exploration_config/temperature", "softmax_temp"}, 1, {.low = 1e-30});
  } else {
    keys.ignore({"exploration_config/temperature", "softmax_temp"},
                "has no effect on EpsilonGreedy");
  }
  if (is_soft || dqn.has_epsilon_per_worker) {
    keys.ignore(
        {"epsilon", "exploration_config/initial_epsilon", "exploration_config/final_epsilon",
         "exploration_config/epsilon_timesteps", "exploration_fraction", "exploration_final_eps"},
        is_soft ? "has no effect on softmax exploration"
                : "has no effect on PerWorkerEpsilonGreedy");
  }
  keys.refuse_unread("categorical_distribution_temperature=1",
                     "'exploration_config/temperature' is the only temperature");
  keys.refuse_unread("parameter_noise", "rung adds no noise to the weights");
  keys.refuse_unread(
      "evaluation_config/exploration_fraction evaluation_config/exploration_final_eps",
      "an evaluation is greedy, or with 'evaluation_config/explore' explores as training does");
}

void read_replay(Keys& keys, double old_length, DqnSettings& dqn) {
  dqn.capacity =
      keys.count({"replay_buffer_config/capacity", "buffer_size"}, dqn.capacity, 1, 50'000'000);
  dqn.learning_starts = keys.integer(
      {"num_steps_sampled_before_learning_starts", "learning_starts",
       "replay_buffer_config/learning_starts", "replay_buffer_config/min_size_for_sampling"},
      dqn.learning_starts);
  bool is_prioritised = true;
  if (const auto type = keys.find({"replay_buffer_config/type"})) {
    is_prioritised = type->choice({"PrioritizedReplayBuffer", "MultiAgentPrioritizedReplayBuffer",
                                   "PrioritizedEpisodeReplayBuffer", "ReplayBuffer",
                                   "MultiAgentReplayBuffer", "EpisodeReplayBuffer"}) < 3;
  }
  const double alpha = keys.real({"replay_buffer_config/prioritized_replay_alpha",
                                  "replay_buffer_config/alpha", "prioritized_replay_alpha"},
                                 dqn.alpha, {.high = 4});
  dqn.alpha =
      keys.flag({"prioritized_replay", "replay_buffer_config/prioritized_replay"}, is_prioritised)
          ? alpha
          : 0;
  keys.refuse_unread("worker_side_prioritization replay_buffer_config/worker_side_prioritization",
                     "DQN gives a new step the highest priority so far");
  dqn.least_priority =
      keys.real({"replay_buffer_config/prioritized_replay_eps", "prioritized_replay_eps"},
                dqn.least_priority, {.low = 1e-30});
  const double beta = keys.real({"replay_buffer_config/prioritized_replay_beta",
                                 "replay_buffer_config/beta", "prioritized_replay_beta"},
                                0.4, unit_interval);
  dqn.beta = Schedule::ramp(
      beta, keys.real({"final_prioritized_replay_beta"}, beta, unit_interval),
      keys.real({"prioritized_replay_beta_annealing_timesteps"},
                old_length * keys.real({"beta_annealing_fraction"}, 0.2, at_least_zero),
                at_least_zero));
}

/// RLlib 1.13 leaves a `replay_batch_size` of 32 in a config whatever its `train_batch_size`.
std::optional<std::size_t> read_replay_batch_size(Keys& keys) {
  const Names older = {"replay_batch_size", "replay_buffer_config/replay_batch_size"};
  if (!keys.find({"train_batch_size"})) {
    return read_batch_size(keys, older);
  }
  keys.ignore(older, "has no effect beside 'train_batch_size'");
  return read_batch_size(keys, {"train_batch_size"});
}

std::vector<std::string> read_inputs(Keys& keys) {
  const std::optional<ConfigEntry> input = keys.find({"input", "input_"});
  std::vector<std::string> paths;
  if (input && input->value != Value("sampler")) {
    const bool is_list = input->value.kind() == Value::Kind::List;
    for (const Value& path : is_list ? input->value.items() : Value::List{input->value}) {
      if (path.kind() != Value::Kind::Text) {
        input->refuse("it must be sampler, or a path or a list of paths of recordings");
      }
      paths.push_back(path.text());
    }
  }
  return paths;
}

}  // namespace

DqnSettings read_dqn_keys(Keys& keys, const Catalog& catalog, Settings& settings) {
  settings.learning_rate = 5e-4;
  settings.fragment = 4;
  settings.optimizer.max_norm = 40;
  settings.steps_per_iteration = 1000;
  settings.evaluation.explore = false;
  settings.inputs = read_inputs(keys);
  settings.evaluation.interval = settings.inputs.empty() ? 0 : 1;
  keys.allow_only("model/use_lstm", false, "DQN replays single steps");
  read_rllib_keys(keys, catalog, settings);
  read_q_network(keys, settings);

  DqnSettings dqn;
  dqn.is_double = keys.flag({"double_q"}, dqn.is_double);
  read_exploration(keys, read_old_length(keys), dqn);
  read_replay_keys(keys, settings, dqn);
  return dqn;
}

void read_replay_keys(Keys& keys, Settings& settings, DqnSettings& dqn) {
  dqn.batch_size = read_replay_batch_size(keys).value_or(dqn.batch_size);
  if (const auto range = keys.find({"n_step"}); range && range->value.kind() == Value::Kind::List) {
    range->refuse("a return is summed when its step is stored, so give one length");
  }
  dqn.n_step = keys.count({"n_step"}, dqn.n_step);
  settings.fragment = settings.fragment > 0 ? settings.fragment : dqn.n_step;
  if (dqn.n_step > settings.fragment && !settings.takes_whole_episodes) {
    // As in RLlib, since a transition cannot span two fragments.
    settings.fragment = dqn.n_step;
    keys.ignore({"rollout_fragment_length", "sample_batch_size"}, "is raised to n_step");
  }
  dqn.target_interval = keys.integer({"target_network_update_freq"}, dqn.target_interval);
  if (const auto intensity = keys.find({"training_intensity"})) {
    dqn.intensity = intensity->real({.high = 1e6, .excludes_low = true});
  }
  read_replay(keys, read_old_length(keys), dqn);
}

}  // namespace rung::rl::detail
