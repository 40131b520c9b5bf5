// Asynchronous advantage actor-critic. Each thread copies the shared weights, works out the
// gradient of one worker's fragment, and applies it to whatever the weights have become in the
// meantime.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <optional>

#include "rl/environments/hosting.hpp"
#include "rl/training/actor_critic.hpp"
#include "rl/training/actor_threads.hpp"

namespace rung::rl::detail {
namespace {

class A3c final : public ActorCritic {
 public:
  explicit A3c(const Catalog& catalog) : ActorCritic("A3C", catalog) {}

  std::size_t useful_threads() const override { return settings().workers; }

 private:
  /// The threads meet only when a round ends, which is after so many fragments for each worker.
  static constexpr std::size_t fragments_per_round = 50;

  /// A thread, which takes turns at every n-th worker.
  struct Actor {
    std::unique_ptr<Learner> learner;
    std::size_t next_worker = 0;
    Rollout rollout = {};
  };

  void read(Keys& keys, Settings& settings) override {
    constexpr std::size_t usual_fragment = 10;
    read_actor_critic(keys, settings);
    settings.fragment = settings.fragment > 0 ? settings.fragment : usual_fragment;
    keys.ignore({"train_batch_size", "timesteps_per_batch"},
                "has no effect on A3C, which learns from each fragment");
    keys.ignore({"sample_async"}, "has no effect: A3C always samples asynchronously");
  }

  bool has_sampler_per_worker() const override { return true; }

  void prepare() override {
    // Use at least two threads even on one CPU, or the updates would not be asynchronous.
    const auto cpus = static_cast<std::size_t>(std::max(std::ceil(trial().resources().cpu), 2.0));
    // A thread sleeps while a process steps, and would keep its other workers waiting.
    const std::size_t threads = runs_in_processes(catalog(), settings().task)
                                    ? settings().workers
                                    : std::min(settings().workers, cpus);
    for (std::size_t i = 0; i < threads; ++i) {
      actors_.push_back({.learner = clone_learner(), .next_worker = i});
    }
    threads_.emplace(PooledThread::Role::Training, actors_.size(), nullptr);
  }

  void train() override {
    std::atomic fragments_left =
        static_cast<std::int64_t>(fragments_per_round * settings().workers);
    threads_->run_round([&] { return fragments_left-- > 0; },
                        [this](std::size_t actor) { learn_from_fragment(actors_[actor]); });
  }

  void learn_from_fragment(Actor& actor) {
    Sampler& sampler = samplers()[actor.next_worker];
    actor.next_worker += actors_.size();
    if (actor.next_worker >= samplers().size()) {
      actor.next_worker %= actors_.size();
    }

    std::unique_lock lock(mutex_);
    actor.learner->copy_weights(learner());
    const std::int64_t updates_seen = updates_;
    lock.unlock();

    sample_gradients(sampler, *actor.learner, settings().envs_per_worker * settings().fragment,
                     actor.rollout);

    lock.lock();
    learner().copy_gradients(*actor.learner);
    learner().descend(learning_rate());
    count_trained(actor.rollout.rows());
    total_lag_ += updates_++ - updates_seen;
  }

  void report(Result& result) override {
    std::vector<Learner*> networks(actors_.size());
    std::ranges::transform(actors_, networks.begin(),
                           [](const Actor& each) { return each.learner.get(); });
    set_stats(result, gather_report(networks));
    const auto updates = static_cast<double>(std::max<std::int64_t>(std::exchange(updates_, 0), 1));
    set_stat(result, "policy_lag", static_cast<double>(std::exchange(total_lag_, 0)) / updates);
  }

  std::vector<Actor> actors_;
  std::optional<ActorThreads> threads_;
  /// Guards the shared learner, and what follows.
  std::mutex mutex_;
  std::int64_t updates_ = 0;
  std::int64_t total_lag_ = 0;
};

}  // namespace

std::unique_ptr<Algorithm> make_a3c(const Catalog& catalog) {
  return std::make_unique<A3c>(catalog);
}

}  // namespace rung::rl::detail
