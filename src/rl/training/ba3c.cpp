// Batched A3C, as in Tensorpack (Adamski et al. 2018). Simulators ask predictors what to do, and
// queue their steps for trainers. Unlike A3C's, all work on the network is in large batches.

#include <algorithm>
#include <barrier>
#include <limits>
#include <numeric>
#include <optional>

#include "rl/training/actor_threads.hpp"
#include "rl/training/algorithm.hpp"
#include "rl/training/predictors.hpp"
#include "rl/training/step_queue.hpp"
#include "rl/training/towers.hpp"

namespace rung::rl::detail {
namespace {

class Ba3c final : public Algorithm {
 public:
  explicit Ba3c(const Catalog& catalog) : Algorithm("BA3C", catalog) {}

  std::size_t useful_threads() const override { return settings().workers + 2; }

 private:
  void read(Keys& keys, Settings& settings) override {
    settings.workers = 8;
    settings.envs_per_worker = 4;
    settings.steps_per_iteration = 6400;
    settings.learning_rate = 1e-3;
    settings.optimizer.epsilon = 1e-3;
    settings.filters.reward_clip = 1;
    settings.filters.keeps_only_sign = false;
    settings.placement.can_use_several_gpus = true;
    use_ba3c_network(settings.vision);
    keys.allow_only("model/use_lstm", false, "BA3C learns from single steps");
    keys.allow_only("batch_mode", "truncate_episodes", "BA3C learns from short fragments");
    read_rllib_keys(keys, catalog(), settings);
    read_actor_critic_keys(keys, true, settings);
    warns_of_clipping_ = !keys.find({"clip_rewards"});
    settings.fragment = settings.fragment > 0 ? settings.fragment : 5;
    keys.count({"num_workers", "num_env_runners", "num_rollout_workers"}, 0, 0, most_threads);

    batch_size_ = keys.count({"train_batch_size", "batch_size"}, 128);
    predict_batch_size_ = keys.count({"predict_batch_size"}, 16);
    predictor_threads_ = keys.count({"predictor_threads"}, 0, 1, 64);
    queue_batches_ = keys.count({"queue_size"}, 2, 1, 1000);
    most_lag_ = keys.integer({"max_policy_lag"}, 32);
    cpu_devices_ = keys.count({"cpu_devices"}, 1, 1, 64);
    const std::optional<ConfigEntry> trainer = keys.find({"trainer"});
    is_synchronous_ = trainer ? trainer->choice({"async", "sync"}) == 1 : communicator() != nullptr;
    if (communicator() != nullptr) {
      keys.allow_only("trainer", "sync", "MPI ranks average their gradients");
    }
    value_coeff_ = keys.real({"vf_loss_coeff"}, 0.5, at_least_zero);
    entropy_coeff_ =
        keys.schedule({"entropy_coeff"}, "entropy_coeff_schedule", 0.01, at_least_zero);
  }

  bool has_sampler_per_worker() const override { return true; }

  void prepare() override {
    std::vector<int> devices = trial().gpus();
    if (!placement().gpu) {
      devices.resize(cpu_devices_);
      std::iota(devices.begin(), devices.end(), 0);
    }
    towers_ = split_devices(devices);
    const std::size_t trainers = towers_.training.size();
    check_batch_size(batch_size_ * trainers * queue_batches_, "train_batch_size");
    const auto cpus = static_cast<int>(std::min(trial().resources().cpu, 1024.0));
    const auto tower_on = [&](int device, int threads) {
      return Tower{clone_learner({.uses_torch = placement().uses_torch,
                                  .gpu = placement().gpu ? std::optional(device) : std::nullopt,
                                  .threads = std::max(threads, 1)})};
    };
    for (const int device : towers_.training) {
      // Half of the CPUs are left to the simulators and the predictors.
      trainers_.push_back(tower_on(device, cpus / 2 / static_cast<int>(trainers)));
    }
    const std::size_t usual_threads = placement().gpu ? 4 : 1;
    std::vector<Tower> predicting;
    for (const int device : towers_.predicting) {
      std::generate_n(std::back_inserter(predicting),
                      predictor_threads_ > 0 ? predictor_threads_ : usual_threads,
                      [&] { return tower_on(device, 1); });
    }
    batches_.resize(trainers);
    training_threads_ = PooledThread::several(PooledThread::Role::Training, trainers);
    weights_.reset(new SharedWeights{learner()});  // NOLINT(modernize-make-unique): an aggregate.
    queue_ =
        std::make_unique<StepQueue>(batch_size_ * trainers * queue_batches_, *weights_, most_lag_);
    predictors_ =
        std::make_unique<Predictors>(*weights_, std::move(predicting), predict_batch_size_);
    actors_.emplace(PooledThread::Role::Simulating, samplers().size(), queue_.get());
  }

  void train() override {
    const std::int64_t wanted = std::max<std::int64_t>(settings().steps_per_iteration, 1);
    std::int64_t goal = steps() + wanted;
    updates_left_ = never;
    if (communicator() != nullptr) {
      // All ranks must make the same number of updates, so a round ends by updates and not by
      // steps.
      goal = never;
      updates_left_ = 1 + (wanted - 1) / static_cast<std::int64_t>(batch_size_ * trainers_.size() *
                                                                   communicator()->size());
    }
    rate_of_round_ = learning_rate();
    actors_->run_round(
        [&] { return steps() < goal && updates_left_ > 0; },
        [this](std::size_t actor) { simulate(samplers()[actor]); },
        [this] { is_synchronous_ ? train_synchronously() : train_asynchronously(); });
  }

  void simulate(Sampler& sampler) {
    Predictors::Client network(*predictors_);
    Rollout fragment;
    sample(sampler, network, settings().envs_per_worker * settings().fragment, fragment);
    bootstrap(fragment, network);
    estimate_advantages(fragment, settings().gamma, 1);
    postprocess(fragment, experience());
    queue_->push(std::move(fragment), network.take_version());
  }

  void differentiate(std::size_t trainer) {
    weights_->refresh(trainers_[trainer]);
    Learner& network = *trainers_[trainer].network;
    network.load(batches_[trainer].steps.batch());
    network.differentiate({.surrogate = PolicyLoss::Surrogate::WeightedLogProb,
                           .clip = 10,
                           .value_coeff = static_cast<float>(value_coeff_),
                           .entropy_coeff = static_cast<float>(entropy_coeff_.at(steps()))},
                          0, batch_size_);
  }

  /// One update, by the mean gradient of some trainers.
  void update(std::size_t first, std::size_t count) {
    const std::scoped_lock lock(weights_->mutex);
    std::int64_t total_lag = 0;
    std::int64_t lag = 0;
    for (const QueuedSteps& batch : std::span(batches_).subspan(first, count)) {
      for (const std::int64_t version : batch.versions) {
        total_lag += weights_->version - version;
        lag = std::max(lag, weights_->version - version);
      }
    }
    // Other trainers may have updated the weights since these steps left the queue.
    if (lag > most_lag_) {
      tally_.dropped += count * batch_size_;
      return;
    }
    learner().copy_gradients(*trainers_[first].network);
    for (std::size_t i = 1; i < count; ++i) {
      learner().blend_gradients(*trainers_[first + i].network, 1 / static_cast<float>(i + 1));
    }
    const std::size_t ranks = communicator() != nullptr ? communicator()->size() : 1;
    if (communicator() != nullptr) {
      communicator()->average_gradients(learner(), 1 / static_cast<double>(ranks));
    }
    learner().descend(communicator() != nullptr ? rate_of_round_ : learning_rate());
    ++weights_->version;
    count_trained(count * batch_size_ * ranks);
    tally_.rows += count * batch_size_;
    tally_.total_lag += total_lag;
    tally_.most_lag = std::max(tally_.most_lag, lag);
  }

  void train_asynchronously() {
    actors_->guard_on(training_threads_, [this](std::size_t trainer) {
      while (queue_->pop({&batches_[trainer], 1}, batch_size_)) {
        differentiate(trainer);
        update(trainer, 1);
      }
    });
  }

  void train_synchronously() {
    bool has_batches = queue_->pop(batches_, batch_size_);
    std::barrier barrier(std::ssize(trainers_), [&]() noexcept {
      has_batches = false;
      actors_->guard([&] {
        if (!actors_->has_failed()) {
          update(0, trainers_.size());
          has_batches = --updates_left_ > 0 && queue_->pop(batches_, batch_size_);
        }
      });
    });
    actors_->guard_on(training_threads_, [&](std::size_t trainer) {
      while (has_batches) {
        actors_->guard([&] { differentiate(trainer); });
        barrier.arrive_and_wait();
      }
    });
    queue_->close();
  }

  /// The default limit suits Atari. Elsewhere it can hide most of what the rewards say.
  void warn_of_clipping() {
    if (warns_of_clipping_ && !environment_spec().clip_rewards &&
        experience().rewards.has_clipped()) {
      warns_of_clipping_ = false;
      trial().warn(
          "BA3C clips rewards to [-1, 1], and this environment's go beyond that; to learn from "
          "them as they are, set 'clip_rewards' to false");
    }
  }

  void report(Result& result) override {
    warn_of_clipping();
    std::vector<Learner*> networks(trainers_.size());
    std::ranges::transform(trainers_, networks.begin(),
                           [](const Tower& each) { return each.network.get(); });
    set_stats(result, gather_report(networks));
    const Tally tally = std::exchange(tally_, {});
    set_stat(result, "policy_lag",
             static_cast<double>(tally.total_lag) / std::max(static_cast<double>(tally.rows), 1.0));
    set_stat(result, "policy_lag_max", static_cast<double>(tally.most_lag));
    result.set("info/steps_dropped", tally.dropped + queue_->take_dropped())
        .set("info/mean_predict_batch", predictors_->take_mean_batch())
        .set("info/training_devices", to_string(towers_.training))
        .set("info/predicting_devices", to_string(towers_.predicting));
  }

  /// The counts for one iteration's result.
  struct Tally {
    std::size_t rows = 0;
    std::size_t dropped = 0;
    std::int64_t total_lag = 0;
    std::int64_t most_lag = 0;
  };

  static constexpr std::int64_t most_threads = 1024;
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  std::size_t batch_size_ = 0;
  std::size_t predict_batch_size_ = 0;
  std::size_t predictor_threads_ = 0;
  std::size_t queue_batches_ = 0;
  std::size_t cpu_devices_ = 0;
  std::int64_t most_lag_ = 0;
  bool is_synchronous_ = false;
  bool warns_of_clipping_ = false;
  double value_coeff_ = 0;
  Schedule entropy_coeff_;

  Towers towers_;
  std::vector<Tower> trainers_;
  std::vector<PooledThread> training_threads_;
  /// One for each trainer.
  std::vector<QueuedSteps> batches_;
  std::unique_ptr<SharedWeights> weights_;
  std::unique_ptr<StepQueue> queue_;
  std::unique_ptr<Predictors> predictors_;
  std::optional<ActorThreads> actors_;
  /// Under the weights' mutex.
  Tally tally_;
  std::atomic<std::int64_t> updates_left_ = 0;
  /// Ranks count their own steps during a round, but must use one rate.
  double rate_of_round_ = 0;
};

}  // namespace

std::unique_ptr<Algorithm> make_ba3c(const Catalog& catalog) {
  return std::make_unique<Ba3c>(catalog);
}

}  // namespace rung::rl::detail
