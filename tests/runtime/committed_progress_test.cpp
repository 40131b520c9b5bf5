#include "session/committed_progress.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <optional>

#include "runtime/rig.hpp"
#include "storage/sqlite/sqlite.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using detail::CommittedProgress;

TEST(CommittedProgress, IsTheLiveOneOnceAllIsStored) {
  CommittedProgress progress({});
  EXPECT_EQ(progress.update({.results = 3}, 5, 5).results, 3);
}

TEST(CommittedProgress, FollowsAStoreThatIsAlwaysBehind) {
  CommittedProgress progress({.results = 1});
  EXPECT_EQ(progress.update({.results = 10}, 10, 5).results, 1);
  EXPECT_EQ(progress.update({.results = 20}, 20, 9).results, 1);
  EXPECT_EQ(progress.update({.results = 30}, 30, 10).results, 10);
  EXPECT_EQ(progress.update({.results = 40}, 40, 35).results, 30);
}

TEST(CommittedProgress, TellsOfTheClockAndOfAStopAtOnceButNotOfAnEarlierEnd) {
  CommittedProgress progress({.end_reason = EndReason::Cancelled});
  const Progress shown = progress.update(
      {.elapsed_seconds = 7, .stopping = EndReason::TimeBudget, .grace_seconds = 2}, 2, 1);
  EXPECT_EQ(shown.elapsed_seconds, 7);
  EXPECT_EQ(shown.stopping, EndReason::TimeBudget);
  EXPECT_EQ(shown.grace_seconds, 2);
  EXPECT_EQ(shown.end_reason, std::nullopt);
}

TEST(CommittedProgress, CountsNoResultWhileTheStoreCannotCommitIt) {
  struct Counter final : Callback {
    void on_progress(RunContext& /*run*/, const Progress& progress) override {
      results = progress.results;
      calls.add();
    }
    void on_run_end(RunContext& /*run*/, const Progress& progress) override {
      results = progress.results;
    }

    std::atomic<std::int64_t> results = -1;
    Tally calls;
  };
  const auto counter = std::make_shared<Counter>();
  const test::ScratchDir scratch;
  std::optional<std::int64_t> shown_while_locked;
  const auto report_into_locked_store = [&](Trial& trial) {
    // This waits for the commit of the trial's start, so the store is idle from here on.
    trial.dir();
    detail::Connection store(scratch.path() / "default/rung.db", detail::Connection::Access::Write);
    store.execute("BEGIN IMMEDIATE");
    trial.report({{"loss", 1}});
    // The next call may have taken its summary before the report.
    counter->calls.await(counter->calls.count() + 2);
    shown_while_locked = counter->results.load();
    store.execute("ROLLBACK");
  };
  run({.trainable = report_into_locked_store,
       .storage = {.local_dir = scratch.path()},
       .callbacks = {counter}});
  EXPECT_EQ(shown_while_locked, 0);
  EXPECT_EQ(counter->results, 1);
}

}  // namespace
}  // namespace rung::rig
