// Proximal policy optimisation (Schulman et al. 2017), in RLlib's form: a clipped surrogate
// together with an adaptive KL penalty.

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "rl/training/algorithm.hpp"
#include "rl/training/fusable.hpp"

namespace rung::rl::detail {
namespace {

class Ppo final : public Algorithm, public Fusable {
 public:
  explicit Ppo(const Catalog& catalog) : Algorithm("PPO", catalog) {}

 private:
  void read(Keys& keys, Settings& settings) override {
    for (const char* key : {"update_every", "num_agents", "kl_init_penalty", "kl_cutoff_coef"}) {
      keys.allow_only(key, nullptr, "it is a key of PenaltyPPO, not of PPO");
    }
    settings.workers = 2;
    settings.learning_rate = 5e-5;
    read_rllib_keys(keys, catalog(), settings);
    read_actor_critic_keys(keys, false, settings);
    batch_size_ = read_batch_size(keys, {"train_batch_size", "timesteps_per_batch"}).value_or(4000);
    minibatch_size_ = read_learners(keys) *
                      keys.count({"minibatch_size", "sgd_minibatch_size", "sgd_batchsize"}, 128);
    epochs_ = keys.count({"num_epochs", "num_sgd_iter"}, 30);
    settings.shuffles_batches = keys.flag({"shuffle_batch_per_epoch", "shuffle_sequences"}, true);
    lambda_ = read_lambda(keys);
    clip_ = keys.schedule({"clip_param"}, "clip_param_schedule", 0.3, at_least_zero);
    entropy_coeff_ = keys.schedule({"entropy_coeff"}, "entropy_coeff_schedule", 0, at_least_zero);
    value_coeff_ = keys.real({"vf_loss_coeff"}, 1, at_least_zero);
    value_clip_ =
        keys.real({"vf_clip_param"}, 10,
                  {.high = std::numeric_limits<double>::infinity(), .excludes_low = true});
    kl_.weight = kl_.initial = keys.real({"kl_coeff"}, 0.2, at_least_zero);
    kl_.target = keys.real({"kl_target"}, 0.01, above_zero);
    if (!keys.flag({"use_kl_loss"}, true)) {
      kl_.weight = kl_.initial = 0;
      keys.ignore({"kl_coeff", "kl_target"}, "has no effect without 'use_kl_loss'");
    }
    // RLlib's cap on the value error stops all learning where returns are large. A config that
    // sets the cap means it in the environment's own units. So it does the error's weight, which
    // matters chiefly in layers that the policy shares.
    const bool shares_layers = !settings.splits_trunk || settings.network.lstm_cells > 0 ||
                               settings.vision.is_shared || settings.make_model;
    if (!keys.find({"reward_filter"}) && !keys.find({"vf_clip_param"}) &&
        !(shares_layers && keys.find({"vf_loss_coeff"}))) {
      settings.filters.reward_scale = RewardScale::Returns;
      settings.scales_rewards_unasked = true;
    }
  }

  void prepare() override { check_batch_size(batch_size_, "train_batch_size"); }

  Round round() const override { return {batch_size_, minibatch_size_, epochs_, lambda_}; }

  PolicyLoss loss_at(std::int64_t steps) const override {
    return {.surrogate = PolicyLoss::Surrogate::ClippedRatio,
            .clip = static_cast<float>(clip_.at(steps)),
            .value_coeff = static_cast<float>(value_coeff_),
            .value_clip = static_cast<float>(std::min(value_clip_, 1e38)),
            .entropy_coeff = static_cast<float>(entropy_coeff_.at(steps)),
            .kl_coeff = static_cast<float>(kl_.weight)};
  }

  void train() override {
    const PolicyLoss loss = loss_at(steps());
    const double rate = learning_rate();

    sample(samplers().front(), learner(), batch_size_, rollout_);
    bootstrap(rollout_, learner());
    estimate_advantages(rollout_, settings().gamma, lambda_);
    postprocess(rollout_, experience());
    communicator() != nullptr ? communicator()->standardise(rollout_.advantages)
                              : standardise(rollout_.advantages);
    learner().load(rollout_.batch());

    // What is left over is shared out, so that no update rests on a handful of rows.
    const std::size_t rows = rollout_.rows();
    // All ranks must make the same number of updates, even if their numbers of rows differ.
    const std::size_t minibatches = std::max<std::size_t>(
        (communicator() != nullptr ? batch_size_ : rows) / minibatch_size_, 1);
    const auto own_rows = static_cast<double>(rows);
    const double all_rows = communicator() != nullptr ? communicator()->sum_of(own_rows) : own_rows;
    order_.resize(rows);
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t epoch = 0; epoch < epochs_; ++epoch) {
      if (minibatches > 1 && settings().shuffles_batches) {
        shuffle();
      }
      for (std::size_t i = 0; i < minibatches; ++i) {
        learner().differentiate(loss, i * rows / minibatches, (i + 1) * rows / minibatches);
        if (communicator() != nullptr) {
          communicator()->average_gradients(learner(), own_rows / all_rows);
        }
        learner().descend(rate);
      }
    }
    count_trained(static_cast<std::size_t>(all_rows));
    losses_ = learner().take_report();
    if (communicator() != nullptr) {
      losses_.kl = communicator()->sum_of(losses_.kl * own_rows / all_rows);
    }
    explained_variance_ = explained_variance(rollout_);
    kl_.adapt(losses_.kl);
  }

  void shuffle() {
    const auto mix = [this](auto& items) {
      for (std::size_t left = items.size(); left > 1; --left) {
        std::swap(items[left - 1], items[random().below(left)]);
      }
    };
    if (rollout_.sequence_ends.empty()) {
      mix(order_);
    } else {
      // An LSTM's sequences stay whole.
      std::vector<std::pair<std::size_t, std::size_t>> sequences;
      sequences.reserve(rollout_.sequence_ends.size());
      for (std::size_t begin = 0; const std::size_t end : rollout_.sequence_ends) {
        sequences.emplace_back(std::exchange(begin, end), end);
      }
      mix(sequences);
      for (std::int64_t* next = order_.data(); const auto& [begin, end] : sequences) {
        std::iota(next, next + (end - begin), static_cast<std::int64_t>(begin));
        next += end - begin;
      }
    }
    learner().reorder(order_);
  }

  KlPenalty* kl_penalty() override { return &kl_; }

  void take_losses(const LossReport& losses, double explained_variance) override {
    losses_ = losses;
    explained_variance_ = explained_variance;
  }

  void report(Result& result) override {
    set_stats(result, losses_);
    set_stat(result, "kl", losses_.kl);
    set_stat(result, "cur_kl_coeff", kl_.weight);
    set_stat(result, "entropy_coeff", entropy_coeff_.at(steps()));
    set_stat(result, "vf_explained_var", explained_variance_);
    warn_if_values_stay_capped();
  }

  void warn_if_values_stay_capped() {
    constexpr int patience = 10;
    capped_iterations_ = losses_.value > 0.95 * value_clip_ ? capped_iterations_ + 1 : 0;
    if (capped_iterations_ == patience) {
      trial().warn(
          "nearly all value errors stay above 'vf_clip_param', so the value network hardly learns; "
          "raise it, or set 'reward_filter' to ReturnStdFilter");
    }
  }

  void save_own(Snapshot& saved) const override { kl_.save(saved); }
  void restore_own(const Snapshot& saved) override { kl_.restore(saved); }

  std::size_t batch_size_ = 0;
  std::size_t minibatch_size_ = 0;
  std::size_t epochs_ = 0;
  double lambda_ = 0;
  double value_coeff_ = 0;
  double value_clip_ = 0;
  Schedule clip_;
  Schedule entropy_coeff_;
  KlPenalty kl_{.high = 2, .low = 0.5, .shrink = 0.5};

  Rollout rollout_;
  std::vector<std::int64_t> order_;
  LossReport losses_;
  double explained_variance_ = 0;
  int capped_iterations_ = 0;
};

}  // namespace

std::unique_ptr<Algorithm> make_ppo(const Catalog& catalog) {
  return std::make_unique<Ppo>(catalog);
}

}  // namespace rung::rl::detail
