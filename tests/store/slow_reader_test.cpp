#include <gtest/gtest.h>

#include <atomic>
#include <optional>
#include <thread>

#include "os/files/files.hpp"
#include "rung/callback.hpp"
#include "rung/run.hpp"
#include "storage/sqlite/sqlite.hpp"
#include "support/captured_process.hpp"
#include "support/patience.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

struct WaitWatcher : Callback {
  void on_warning(RunContext& /*run*/, std::string_view text) override {
    if (text.starts_with("waiting for a reader")) {
      has_heard = true;
    }
  }

  std::atomic<bool> has_heard = false;
};

/// A closed store has a rollback journal, as on a network, and keeps it while it has a reader.
class SlowReader : public testing::Test {
 protected:
  void SetUp() override {
    cancel_walk_at(walk_, 1, 4);
    hold_store();
    walk_.callbacks = {watcher_};
  }

  void hold_store() {
    reader_.emplace(dir_ / "rung.db", detail::Connection::Access::Read);
    reader_->execute("BEGIN");
    events_ = reader_->integer_of("SELECT count(*) FROM events");
  }

  static std::string undisturbed() {
    const QuickDir other;
    return outcome_of(run(stored_walk(other.path())).dir());
  }

  QuickDir scratch_;
  std::filesystem::path dir_ = scratch_.path() / "walk";
  Experiment walk_ = stored_walk(scratch_.path());
  std::shared_ptr<WaitWatcher> watcher_ = std::make_shared<WaitWatcher>();
  std::optional<detail::Connection> reader_;
  std::int64_t events_ = 0;
};

TEST_F(SlowReader, DelaysARunAndLetsOtherReadersIn) {
  const RunHandle running = start(walk_);
  EXPECT_TRUE(comes_true([&] { return watcher_->has_heard.load(); }));
  EXPECT_EQ(Analysis::open(dir_).trials().size(), 2U);
  reader_.reset();
  EXPECT_EQ(running.wait().end_reason(), EndReason::Finished);
  EXPECT_EQ(outcome_of(dir_), undisturbed());
}

TEST_F(SlowReader, KeepsACancelledRunNeitherFromEndingNorFromStoringAll) {
  const std::stop_source stop;
  walk_.execution.stop_token = stop.get_token();
  std::atomic<bool> has_unstored_result = false;
  std::atomic<bool> is_cancelled = false;
  walk_.trainable = walker([&](Trial& /*trial*/, std::int64_t step) {
    if (step == 6) {
      has_unstored_result = true;
      EXPECT_TRUE(comes_true([&] { return is_cancelled.load(); }));
    }
  });
  const RunHandle running = start(walk_);
  EXPECT_TRUE(comes_true([&] { return watcher_->has_heard && has_unstored_result; }));
  stop.request_stop();
  is_cancelled = true;
  running.wait();
  EXPECT_EQ(reader_->integer_of("SELECT count(*) FROM events"), events_);

  const Analysis stored = Analysis::open(dir_);
  EXPECT_EQ(stored.end_reason(), EndReason::Cancelled);
  EXPECT_EQ(stored.history(1).size(), 6U);
  run(stored_walk(scratch_.path()));
  EXPECT_EQ(outcome_of(dir_), undisturbed());
}

TEST_F(SlowReader, IsWaitedForAtTheEndOfARunUntilThatIsCancelled) {
  reader_.reset();
  run(stored_walk(scratch_.path()));
  hold_store();
  const std::stop_source stop;
  walk_.execution.stop_token = stop.get_token();
  const RunHandle running = start(walk_);
  // Longer than a run in a hurry would wait.
  EXPECT_FALSE(running.wait_for(std::chrono::seconds(9)));
  stop.request_stop();
  running.wait();
  EXPECT_EQ(outcome_of(dir_), undisturbed());
}

TEST_F(SlowReader, UsesUpNoTrialsTimeout) {
  reader_.reset();
  EXPECT_TRUE(holds_with_enough_time(0.25, [&](double seconds) {
    const QuickDir scratch;
    std::jthread holder;
    // The second trial's directory has to wait for a commit.
    const auto trainable = [&](Trial& trial) {
      trial.dir();
      if (trial.id() == 0) {
        detail::Connection store(scratch.path() / "default/rung.db",
                                 detail::Connection::Access::Write);
        store.execute("BEGIN IMMEDIATE");
        holder = std::jthread([held = std::move(store), seconds]() mutable {
          std::this_thread::sleep_for(std::chrono::duration<double>(2 * seconds));
          held.execute("ROLLBACK");
        });
      }
      trial.report({{"n", 1}});
    };
    const Analysis analysis = run({.trainable = trainable,
                                   .num_samples = 2,
                                   .failures = {.trial_timeout_seconds = seconds},
                                   .storage = {.local_dir = scratch.path()},
                                   .execution = {.max_concurrent = 1}});
    return analysis.trial(1).status == TrialStatus::Terminated;
  }));
}

TEST(FileSystem, CountsAsLocalOnlyIfItIsKnownTo) {
  // NFS, FUSE, Lustre, PanFS, WekaFS, GFS2, OCFS2, and one yet to be made.
  for (const std::uint32_t type : {0x6969U, 0x65735546U, 0x0BD00BD0U, 0xAAD7AAEAU, 0x18031977U,
                                   0x01161970U, 0x7461636FU, 0x12345678U}) {
    EXPECT_FALSE(detail::is_local_file_system(type)) << type;
  }
  // ext4, XFS, tmpfs and overlayfs.
  for (const std::uint32_t type : {0xEF53U, 0x58465342U, 0x01021994U, 0x794C7630U}) {
    EXPECT_TRUE(detail::is_local_file_system(type)) << type;
  }
}

}  // namespace
}  // namespace rung::test
