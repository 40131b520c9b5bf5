// PPO's penalty form, as in TensorFlow Agents (Hafner et al. 2017): no clipping, whole episodes in
// one batch, and a steep extra penalty on each episode whose KL passes a cutoff.

#include <cmath>

#include "rl/base/catalog_entries.hpp"
#include "rl/training/algorithm.hpp"
#include "rl/training/kl_penalty.hpp"

namespace rung::rl::detail {
namespace {

class PenaltyPpo final : public Algorithm {
 public:
  explicit PenaltyPpo(const Catalog& catalog) : Algorithm("PenaltyPPO", catalog) {}

 private:
  void read(Keys& keys, Settings& settings) override {
    settings.gamma = 0.995;
    settings.filters = {.standardises = true,
                        .observation_clip = 5,
                        .normalises_ranges = keys.flag({"normalize_ranges"}, true),
                        .reward_scale = RewardScale::Rewards,
                        .scales_actions = false,
                        .clips_actions = true};
    settings.evaluation = {.interval = 1, .episodes = 25, .explore = false};
    read_shared_keys(keys, catalog(), settings);
    read_network(keys, settings);
    settings.envs_per_worker = keys.count({"num_agents"}, 30, 1, most_copies);
    settings.task.max_length = keys.integer({"max_length"}, 1000, 1);
    settings.total_steps = keys.integer({"steps"}, 10'000'000, 1);
    settings.checkpoint_seconds = keys.real({"save_checkpoint_secs"}, 600, above_zero);
    episodes_ = keys.integer({"update_every"}, 60, 1, most_copies);
    epochs_ = keys.count({"update_epochs"}, 25);
    lambda_ = keys.real({"gae_lambda"}, 1, unit_interval);
    kl_.weight = kl_.initial = keys.real({"kl_init_penalty"}, 1, at_least_zero);
    kl_.target = keys.real({"kl_target"}, 0.01, above_zero);
    cutoff_ = kl_.target * keys.real({"kl_cutoff_factor"}, 2, at_least_zero);
    cutoff_coeff_ = keys.real({"kl_cutoff_coef"}, 1000, at_least_zero);

    keys.ignore({"logdir"}, "is ignored: the experiment's local_dir and name say where a run goes");
    keys.ignore({"debug"},
                "is ignored: NaN is always checked for, and the inline executor suits a debugger");
  }

  void read_network(Keys& keys, Settings& settings) const {
    Network& network = settings.network;
    network.policy = keys.widths({"policy_layers"}, {200, 100});
    network.value = keys.widths({"value_layers"}, {200, 100});
    network.branch_activation = Activation::Relu;
    network.has_free_log_std = network.squashes_mean = true;
    if (const auto name = keys.find({"network"})) {
      if (entries_of(catalog()).models.contains(name->text())) {
        choose_model(keys, *name, catalog(), settings);
      } else {
        // The kind of action decides among these.
        name->choice(
            {"feed_forward_gaussian", "feed_forward_categorical", "ForwardGaussianPolicy"});
      }
    }
    const double mean_factor =
        keys.real({"init_mean_factor", "init_output_factor"}, 0.1, at_least_zero);
    const std::optional<ConfigEntry> deviation = keys.find({"init_std"});
    const std::optional<ConfigEntry> logarithm = keys.find({"init_logstd"});
    if (deviation && logarithm) {
      logarithm->refuse("'init_std' says the same, so keep one of the two");
    }
    settings.initialisation = {
        .is_glorot = true,
        .policy_gain = std::sqrt(mean_factor),
        .value_gain = 1,
        .log_std = logarithm ? logarithm->real({.low = -20, .high = 20})
                             : std::log(deviation ? deviation->real(above_zero) : 0.35)};
  }

  void train() override {
    const PolicyLoss loss{.surrogate = PolicyLoss::Surrogate::Ratio,
                          .value_coeff = 0.5,
                          .kl_coeff = static_cast<float>(kl_.weight),
                          .kl_by_episode = true,
                          .kl_cutoff = static_cast<float>(cutoff_),
                          .kl_cutoff_coeff = static_cast<float>(cutoff_coeff_)};
    const double rate = learning_rate();

    rollout_.clear();
    samplers().front().play_episodes({.episodes = episodes_}, learner(), {.samples = true},
                                     rollout_);
    bootstrap(rollout_, learner());
    // With lambda 1 these are Monte-Carlo returns minus the values.
    estimate_advantages(rollout_, settings().gamma, lambda_);
    postprocess(rollout_, experience());
    standardise(rollout_.advantages);
    learner().load(rollout_.batch());

    for (std::size_t epoch = 0; epoch < epochs_; ++epoch) {
      learner().differentiate(loss, 0, rollout_.rows());
      learner().descend(rate);
    }
    count_trained(rollout_.rows());
    losses_ = learner().take_report();
    explained_variance_ = explained_variance(rollout_);

    // The penalty follows how far the finished update has gone.
    learner().differentiate(loss, 0, rollout_.rows());
    losses_.kl = learner().take_report().kl;
    kl_.adapt(losses_.kl);
  }

  void report(Result& result) override {
    set_stats(result, losses_);
    set_stat(result, "kl", losses_.kl);
    set_stat(result, "cur_kl_coeff", kl_.weight);
    set_stat(result, "vf_explained_var", explained_variance_);
  }

  void save_own(Snapshot& saved) const override { kl_.save(saved); }
  void restore_own(const Snapshot& saved) override { kl_.restore(saved); }

  std::int64_t episodes_ = 0;
  std::size_t epochs_ = 0;
  double lambda_ = 0;
  double cutoff_ = 0;
  double cutoff_coeff_ = 0;
  KlPenalty kl_{.high = 1.3, .low = 0.7, .shrink = 1 / 1.5};

  Rollout rollout_;
  LossReport losses_;
  double explained_variance_ = 0;
};

}  // namespace

std::unique_ptr<Algorithm> make_penalty_ppo(const Catalog& catalog) {
  return std::make_unique<PenaltyPpo>(catalog);
}

}  // namespace rung::rl::detail
