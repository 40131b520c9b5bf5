#include <gmock/gmock.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "runtime/rig.hpp"
#include "support/refusal.hpp"

namespace rung::rig {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

/// Holds trials until `expected` are inside, and notes the most that ever were.
class Room {
 public:
  explicit Room(int expected) : expected_(expected) {}

  AnyTrainable trainable() {
    return [this](const Config&) {
      count(+1);
      arrived_.meet(expected_);
      // Gives a trial too many its chance to come in.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      count(-1);
    };
  }

  int most() const { return most_; }

 private:
  void count(int change) {
    const std::scoped_lock lock(mutex_);
    inside_ += change;
    most_ = std::max(most_, inside_);
  }

  int expected_;
  Tally arrived_;
  std::mutex mutex_;
  int inside_ = 0;
  int most_ = 0;
};

void expect_at_once(int expected, const Resources& resources, const ExecutionOptions& execution) {
  Room room(expected);
  const Analysis analysis = run({.trainable = room.trainable(),
                                 .num_samples = std::int64_t{3} * expected,
                                 .resources = resources,
                                 .execution = execution});
  EXPECT_EQ(room.most(), expected);
  EXPECT_THAT(statuses(analysis), Each(TrialStatus::Terminated));
}

TEST(Execution, RunsAsManyTrialsAsTheScarcestResourceAllows) {
  const ResourcePool pool({.cpu = 8, .gpu = 2, .memory_bytes = 1000, .custom = {{"licence", 3}}});
  expect_at_once(8, {}, {.pool = pool});
  expect_at_once(2, {.cpu = 3}, {.pool = pool});
  expect_at_once(16, {.cpu = 0.5}, {.pool = pool});
  expect_at_once(1, {.gpu = 2}, {.pool = pool});
  expect_at_once(4, {.gpu = 0.4}, {.pool = pool});
  expect_at_once(5, {.memory_bytes = 200}, {.pool = pool});
  expect_at_once(3, {.custom = {{"licence", 1}}}, {.pool = pool});
}

TEST(Execution, KeepsToMaxConcurrent) {
  const ResourcePool pool({.cpu = 4});
  expect_at_once(3, {}, {.pool = pool, .max_concurrent = 3});
  expect_at_once(4, {}, {.pool = pool, .max_concurrent = 100});
  expect_at_once(6, {.cpu = 0}, {.pool = pool, .max_concurrent = 6});
}

TEST(Execution, UsesTheWholeMachineByDefault) {
  expect_at_once(2, {.cpu = *ResourcePool().capacity().cpu / 2}, {});
}

TEST(Execution, IsNotHeldBackByTheHostsLimitOnTbb) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 1);
  expect_at_once(12, {}, on_cpus(12));
}

TEST(Execution, SharesAPoolBetweenExperiments) {
  Room room(3);
  const Experiment each{.trainable = room.trainable(), .num_samples = 6, .execution = on_cpus(3)};
  const RunHandle background = start(each);
  run_all({each, each});
  background.wait();
  EXPECT_EQ(room.most(), 3);
}

TEST(Execution, SharesTheMachineAmongThoseRunTogether) {
  Room room(1);
  const Experiment greedy{.trainable = room.trainable(),
                          .num_samples = 5,
                          .resources = {.cpu = *ResourcePool().capacity().cpu}};
  run_all({greedy, greedy, greedy});
  EXPECT_EQ(room.most(), 1);
}

TEST(Execution, EndsARunThatIsStillWaitingForThePool) {
  Tally started;
  const ExecutionOptions shared = on_cpus(1);
  const auto hog = [&](Trial& trial) {
    started.add();
    await_stop(trial);
  };
  const RunHandle holder = start({.trainable = hog, .execution = shared});
  started.await();
  RunHandle waiter = start({.trainable = hog, .execution = shared});
  waiter.cancel();
  EXPECT_EQ(waiter.wait().end_reason(), EndReason::Cancelled);
  const Analysis spent =
      run({.trainable = hog, .stop = {.time_budget_seconds = 0.01}, .execution = shared});
  EXPECT_EQ(spent.end_reason(), EndReason::TimeBudget);
  EXPECT_EQ(started.count(), 1);
}

TEST(Execution, GrantsDevicesAndNeverSplitsAFraction) {
  const auto grants = [](double gpu, int trials) {
    Tally met;
    const auto note_devices = [&](Trial& trial) {
      met.meet(trials);
      return Result{{"gpus", to_string(Value(trial.gpus()))}};
    };
    const Analysis analysis = run({.trainable = note_devices,
                                   .num_samples = trials,
                                   .resources = {.gpu = gpu},
                                   .execution = {.pool = ResourcePool({.cpu = 16, .gpu = 4})}});
    std::vector<std::string> all;
    for (const TrialInfo& trial : analysis.trials()) {
      all.push_back(trial.last_result.get<std::string>("gpus"));
    }
    return all;
  };
  const auto text = [](const std::vector<int>& devices) { return to_string(Value(devices)); };
  EXPECT_THAT(grants(2, 2), UnorderedElementsAre(text({0, 1}), text({2, 3})));
  EXPECT_THAT(grants(0.6, 4), UnorderedElementsAre("[0]", "[1]", "[2]", "[3]"));
  EXPECT_THAT(grants(0.5, 8),
              UnorderedElementsAre("[0]", "[0]", "[1]", "[1]", "[2]", "[2]", "[3]", "[3]"));
}

TEST(Execution, RefusesARequestThatCanNeverFit) {
  const auto needing = [](const Resources& resources, int gpus = 2) {
    const Capacity capacity{.cpu = 4, .gpu = gpus, .memory_bytes = 9, .custom = {{"licence", 1}}};
    return run({.trainable = curves({{1}}),
                .resources = resources,
                .execution = {.pool = ResourcePool(capacity)}});
  };
  EXPECT_REFUSED("resources.cpu is 5, but the pool has 4", needing({.cpu = 5}));
  EXPECT_REFUSED("resources.cpu is -1", needing({.cpu = -1}));
  EXPECT_REFUSED("resources.gpu is 3, but the pool has 2", needing({.gpu = 3}));
  EXPECT_REFUSED("a fraction of one", needing({.gpu = 1.5}));
  EXPECT_REFUSED("the pool has no GPU", needing({.gpu = 0.1}, 0));
  EXPECT_REFUSED("resources.memory_bytes is 10", needing({.memory_bytes = 10}));
  EXPECT_REFUSED("did you mean 'licence'", needing({.custom = {{"license", 1}}}));
}

TEST(Execution, KeepsAParallelLoopInsideTheTrialsCpu) {
  std::atomic<int> done = 0;
  std::atomic<int> strayed = 0;
  const auto looping = [&](const Config&) {
    const std::thread::id home = std::this_thread::get_id();
    tbb::parallel_for(0, 200, [&](int) {
      strayed += std::this_thread::get_id() == home ? 0 : 1;
      ++done;
      std::this_thread::yield();
    });
  };
  run({.trainable = looping, .num_samples = 6, .execution = on_cpus(3)});
  EXPECT_EQ(done, 1200);
  EXPECT_EQ(strayed, 0);
}

TEST(Execution, SizesATrialsArenaByItsCpus) {
  const auto arena_for = [](double cpu) {
    const auto measure = [](const Config&) { return tbb::this_task_arena::max_concurrency(); };
    const Analysis analysis =
        run({.trainable = measure, .resources = {.cpu = cpu}, .execution = on_cpus(1e6)});
    return analysis.trial(0).last_result.get<int>("value");
  };
  EXPECT_EQ(arena_for(0), 1);
  EXPECT_EQ(arena_for(0.5), 1);
  EXPECT_EQ(arena_for(2), std::min(2, tbb::info::default_concurrency()));
  EXPECT_EQ(arena_for(1e6), tbb::info::default_concurrency());
}

TEST(Execution, InlineRunsOneTrialAtATimeOnTheCallersThread) {
  const std::thread::id caller = std::this_thread::get_id();
  Tape tape;
  const auto note = [&](Trial& trial, int) {
    tape.add(std::this_thread::get_id() == caller ? "here" : "elsewhere", trial.id());
    return Result();
  };
  run({.trainable = stepper(note),
       .num_samples = 2,
       .stop = after_steps(2),
       .execution = {.executor = Executor::Inline, .pool = ResourcePool({.cpu = 8})}});
  EXPECT_THAT(tape.lines(), ElementsAre("here 0", "here 0", "here 1", "here 1"));
}

}  // namespace
}  // namespace rung::rig
