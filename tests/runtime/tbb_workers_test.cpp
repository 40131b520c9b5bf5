// The fixture raises oneTBB's limit, so that it has workers to spare on any machine.

#include <gmock/gmock.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "executors/threads/tbb_handoff.hpp"
#include "runtime/rig.hpp"
#include "support/captured_process.hpp"

namespace rung::rig {
namespace {

/// Whether this thread is one of oneTBB's workers, as `mark_workers` has found.
thread_local bool is_tbb_worker = false;

class TbbWorkers : public testing::Test {
 protected:
  static constexpr int workers = 5;

  /// Holds every worker in a task of the host's, until `release` is added to.
  void occupy_workers(Tally& release) {
    for (int i = 0; i < workers; ++i) {
      enqueue([&] {
        is_tbb_worker = true;
        occupied_.meet(workers);
        release.await();
      });
    }
    occupied_.await(workers);
  }

  void mark_workers() {
    Tally release;
    occupy_workers(release);
    release.add();
    await_tasks();
  }

  /// The work passes through a mutex, since ThreadSanitizer cannot see oneTBB pass it on.
  void enqueue(std::function<void()> work) {
    const std::scoped_lock lock(tasks_mutex);
    tasks.push_back(std::move(work));
    ++unfinished;
    host_arena_.enqueue([] {
      std::unique_lock taking(tasks_mutex);
      const std::function<void()> task = std::move(tasks.back());
      tasks.pop_back();
      taking.unlock();
      task();
      --unfinished;
    });
  }

  static void await_tasks() {
    EXPECT_TRUE(test::comes_true([] { return unfinished == 0; }));
  }

  /// How many of so many trials, which all run at once, are on workers.
  static int trials_on_workers(int count, const std::function<void()>& meanwhile = [] {}) {
    Tally met;
    std::atomic<int> on_workers = 0;
    const auto meet = [&](const Config&) {
      met.meet(count);
      meanwhile();
      on_workers += is_tbb_worker ? 1 : 0;
    };
    const Analysis analysis =
        run({.trainable = meet, .num_samples = count, .execution = on_cpus(count)});
    EXPECT_THAT(statuses(analysis), testing::Each(TrialStatus::Terminated));
    return on_workers;
  }

 private:
  static inline std::mutex tasks_mutex;
  static inline std::vector<std::function<void()>> tasks;
  static inline std::atomic<int> unfinished = 0;

  tbb::global_control stack_{tbb::global_control::thread_stack_size, detail::usual_stack_size()};
  tbb::global_control limit_{tbb::global_control::max_allowed_parallelism, workers + 1};
  tbb::task_arena host_arena_{workers + 1, 1};
  Tally occupied_;
};

TEST_F(TbbWorkers, RunTrialsButForOneAndRungsThreadsRunTheRest) {
  mark_workers();
  // On a busy machine a worker may come too late, and the slot's own thread then takes its place.
  EXPECT_TRUE(test::comes_true([] {
    const int on_workers = trials_on_workers(2 * workers);
    EXPECT_LT(on_workers, workers);
    return on_workers > 0;
  }));
}

TEST_F(TbbWorkers, AreNotWaitedForWhileTheHostKeepsThemBusy) {
  Tally release;
  occupy_workers(release);
  EXPECT_EQ(trials_on_workers(3), 0);
  release.add();
  await_tasks();
}

TEST_F(TbbWorkers, StillRunATaskOfTheHostsThatAllTrialsWaitFor) {
  Tally done;
  std::atomic<bool> is_enqueued = false;
  trials_on_workers(2 * workers, [&] {
    if (!is_enqueued.exchange(true)) {
      enqueue([&] { done.add(); });
    }
    done.await();
  });
  await_tasks();
}

TEST_F(TbbWorkers, AreNotUsedByAnInlineRun) {
  mark_workers();
  const std::thread::id caller = std::this_thread::get_id();
  const auto is_here = [&](const Config&) { return std::this_thread::get_id() == caller ? 1 : 0; };
  const Analysis analysis =
      run({.trainable = is_here, .execution = {.executor = Executor::Inline}});
  EXPECT_EQ(analysis.trial(0).last_result.get<int>("value"), 1);
}

TEST_F(TbbWorkers, PassAnExceptionBackToTheSlot) {
  mark_workers();
  detail::TbbHandoff handoff(1);
  EXPECT_TRUE(test::comes_true([&] {
    bool was_on_worker = false;
    const auto throwing = [&] {
      was_on_worker = is_tbb_worker;
      throw Oops();
    };
    EXPECT_THROW(handoff.run(throwing), Oops);
    return was_on_worker;
  }));
}

TEST(TbbLimit, LeavesAWorkerForTrialsByDefaultAndStaysTheHostsIfItHasOne) {
  using tbb::global_control;
  const auto limit_in_trial = [] {
    const auto limit = [](const Config&) {
      return static_cast<int>(
          global_control::active_value(global_control::max_allowed_parallelism));
    };
    return run({.trainable = limit}).trial(0).last_result.get<int>("value");
  };
  const int cpus = tbb::info::default_concurrency();
  EXPECT_EQ(limit_in_trial(), cpus + 1);
  EXPECT_EQ(global_control::active_value(global_control::max_allowed_parallelism), cpus);
  for (const int hosts : {1, cpus, cpus + 3}) {
    const global_control set(global_control::max_allowed_parallelism,
                             static_cast<std::size_t>(hosts));
    EXPECT_EQ(limit_in_trial(), hosts);
  }
}

TEST(TbbStack, IsThatOfAnyThreadEvenIfTheHostHasStartedWorkersWithLess) {
  static std::atomic<bool> has_started = false;
  tbb::task_arena(2, 1).enqueue([] { has_started = true; });
  ASSERT_TRUE(test::comes_true([] { return has_started.load(); }));
  const auto check = [](const Config&) {
    pthread_attr_t attributes;
    std::size_t bytes = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    EXPECT_GE(bytes, detail::usual_stack_size());
  };
  for (int i = 0; i < 10; ++i) {
    run({.trainable = check});
  }
}

// ThreadSanitizer cannot see how oneTBB passes a loop's body to another thread.
#ifndef __SANITIZE_THREAD__
TEST_F(TbbWorkers, HelpInTheLoopsOfTrialsThatRunOnOthers) {
  if (tbb::info::default_concurrency() < 2) {
    GTEST_SKIP() << "on one CPU a trial's arena has no room for help";
  }
  mark_workers();
  EXPECT_TRUE(test::comes_true([] {
    Tally in_loops;
    std::atomic<bool> was_on_worker = false;
    const auto looping = [&](const Config&) {
      if (is_tbb_worker) {
        was_on_worker = true;
      }
      // Both halves of all three loops must be under way at once.
      tbb::parallel_for(0, 2, [&](int) { in_loops.meet(6); }, tbb::simple_partitioner());
    };
    run({.trainable = looping, .num_samples = 3, .resources = {.cpu = 2}, .execution = on_cpus(6)});
    return was_on_worker.load();
  }));
}
#endif

}  // namespace
}  // namespace rung::rig
