// tests/tsan.supp must hide what oneTBB does, and nothing that a trial does.

#include <gmock/gmock.h>

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "runtime/rig.hpp"

namespace rung::rig {
namespace {

TEST(Arenas, ComeAndGoInRunsSideBySide) {
  constexpr int runs = 4;
  constexpr int rounds = 20;
  std::atomic<int> trials = 0;
  // Relaxed, because ordering the runs would hide the reuse of an arena's memory.
  const auto count = [&](const Config&) { trials.fetch_add(1, std::memory_order_relaxed); };
  std::vector<std::jthread> threads(runs);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < rounds; ++round) {
        run({.trainable = count, .num_samples = 2, .execution = on_cpus(2)});
      }
    });
  }
  threads.clear();
  EXPECT_EQ(trials, runs * rounds * 2);
}

#ifdef __SANITIZE_THREAD__
void race_two_trials() {
  // The sanitizer remembers few accesses of each word, so it can miss a race on a single one.
  std::vector<std::int64_t> unguarded(64);
  std::atomic<int> arrivals = 0;
  std::atomic<int> writes = 0;
  const auto await_writes = [&](int count) {
    while (writes.load(std::memory_order_relaxed) < count) {
      std::this_thread::yield();
    }
  };
  Tally started;
  const auto write_in_turn = [&](const Config&) {
    started.meet(2);
    await_writes(arrivals.fetch_add(1, std::memory_order_relaxed));
    for (std::int64_t& word : unguarded) {
      ++word;
    }
    writes.fetch_add(1, std::memory_order_relaxed);
    await_writes(2);
  };
  run({.trainable = write_in_turn, .num_samples = 2, .execution = on_cpus(2)});
  _exit(0);
}

TEST(Arenas, DoNotHideARaceBetweenTrials) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(race_two_trials(), "ThreadSanitizer: data race");
}
#endif

}  // namespace
}  // namespace rung::rig
