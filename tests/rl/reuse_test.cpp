#include <gmock/gmock.h>
#include <unistd.h>

#include <cfenv>
#include <mutex>
#include <set>

#include "rl/base/object_pool.hpp"
#include "rl/base/pooled_thread.hpp"
#include "rl/trial_rig.hpp"
#include "rung/rl/policy.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

TEST(ObjectPool, MakesNoMoreThanWereInUseAtOnceAndLendsTheOldest) {
  ObjectPool<int> streams;
  int made = 0;
  const auto acquire = [&] { return streams.acquire([&] { return made++; }); };
  for (int trial = 0; trial < 100; ++trial) {
    auto first = acquire();
    const auto second = acquire();
    auto copy = first;
    first.reset();
    const auto third = acquire();
    EXPECT_THAT((std::vector{*copy, *second, *third}), testing::ElementsAre(0, 1, 2));
    copy.reset();
    EXPECT_EQ(*acquire(), 0);
  }
  EXPECT_EQ(made, 3);
}

TEST(ObjectPool, EachDeviceHasItsOwnAndAFailureLeavesNothing) {
  EXPECT_REFUSED("none",
                 object_pool_for<char>(0).acquire([]() -> char { throw InputError("none"); }));
  EXPECT_EQ(*object_pool_for<char>(0).acquire([] { return 'a'; }), 'a');
  EXPECT_EQ(*object_pool_for<char>(1).acquire([] { return 'b'; }), 'b');
  EXPECT_EQ(*object_pool_for<char>(0).acquire([] { return 'c'; }), 'a');
}

TEST(PooledThread, PassesOnAFailureAndItsCallersRounding) {
  PooledThread thread(PooledThread::Role::Training);
  thread.start([] { throw InputError("spilt"); });
  EXPECT_REFUSED("spilt", thread.join());
  for (const int mode : {FE_UPWARD, FE_TONEAREST}) {
    int seen = -1;
    std::fesetround(mode);
    thread.start([&] { seen = std::fegetround(); });
    thread.join();
    EXPECT_EQ(seen, mode);
  }
}

/// The kernel's numbers for threads. Unlike `std::thread::id`, they are not soon given out again.
class ThreadsSeen {
 public:
  void add() {
    const std::scoped_lock lock(mutex_);
    ids_.insert(::gettid());
  }

  std::set<pid_t> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(ids_, {});
  }

 private:
  std::mutex mutex_;
  std::set<pid_t> ids_;
};

class Watched final : public Environment {
 public:
  Watched(ThreadsSeen& stepping, ThreadsSeen& drawing) : stepping_(stepping), drawing_(drawing) {}

  EnvironmentSpec spec() const override { return {unbounded(1), discrete(2), 3}; }
  void reset(std::span<float> observation, Random& /*random*/) override { observation[0] = 0; }
  Outcome step(Action /*action*/, std::span<float> observation, Random& /*random*/) override {
    stepping_.add();
    observation[0] = 0;
    return {.reward = 1};
  }
  Image render() override {
    drawing_.add();
    return {1, 1, 1, {0}};
  }

 private:
  ThreadsSeen& stepping_;
  ThreadsSeen& drawing_;
};

class ThreadReuse : public Trials {
 protected:
  ThreadReuse() {
    catalog_.add_environment("Watched", [this](const Config&) {
      return std::make_unique<Watched>(stepping_, drawing_);
    });
    catalog_.add_optimizer("watched", [this](const Config&) {
      return Optimizer{.update = [this](const Update&) { updating_.add(); }};
    });
  }

  Experiment five_trials(const Config& config, int iterations, const std::string& algorithm) {
    Experiment planned = experiment(config.with("optimizer", "watched"), iterations, algorithm);
    planned.num_samples = 5;
    planned.execution.max_concurrent = 1;
    return planned;
  }

  ThreadsSeen stepping_;
  ThreadsSeen drawing_;
  ThreadsSeen updating_;
};

TEST_F(ThreadReuse, A3cTrainsOnTheSameTwo) {
  finish(five_trials(brief("A3C", "Watched"), 4, "A3C"));
  EXPECT_THAT(updating_.take(), testing::SizeIs(testing::AnyOf(1, 2)));
}

TEST_F(ThreadReuse, Ba3cKeepsItsTrainersAndSimulators) {
  for (const char* trainer : {"sync", "async"}) {
    finish(five_trials({{"env", "Watched"},
                        {"trainer", trainer},
                        {"cpu_devices", 4},
                        {"num_workers", 3},
                        {"batch_size", 8},
                        {"timesteps_per_iteration", 100},
                        {"model/fcnet_hiddens", std::vector{4}}},
                       4, "BA3C"));
  }
  EXPECT_THAT(updating_.take(), testing::SizeIs(testing::AnyOf(1, 2)));
  EXPECT_THAT(stepping_.take(), testing::SizeIs(testing::AnyOf(1, 2, 3)));
}

TEST_F(ThreadReuse, RendersShareOneWhoseLowPriorityNoTrainerGets) {
  Experiment planned =
      five_trials(brief("A3C", "Watched").with("mode", "train_and_render"), 1'000'000, "A3C");
  planned.stop.at_least["render/episode_reward_mean"] = 3;
  finish(std::move(planned));
  const std::set<pid_t> drawing = drawing_.take();
  ASSERT_EQ(drawing.size(), 1);
  EXPECT_THAT(updating_.take(), testing::Not(testing::Contains(*drawing.begin())));
}

TEST_F(ThreadReuse, EvaluationsShareTheirs) {
  Policy policy(checkpoint(finish(experiment(brief("PPO", "Watched"), 1))), catalog_);
  stepping_.take();
  for (int turn = 0; turn < 5; ++turn) {
    policy.evaluate({.episodes = 12, .cpus = 3});
  }
  EXPECT_EQ(stepping_.take().size(), 3);
}

}  // namespace
}  // namespace rung::rl::detail::rig
