// What a resume may change.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "rung/rung.hpp"
#include "store/stored_fixture.hpp"
#include "support/file_text.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

namespace fs = std::filesystem;

using Resume = Stored;

TEST_F(Resume, OfAFinishedRunRunsNothing) {
  run(walk_);
  const std::string before = outcome_of(dir_);
  walk_.trainable = walker([](Trial& /*trial*/, std::int64_t /*step*/) { ADD_FAILURE(); });
  walk_.seed.reset();
  EXPECT_EQ(run(walk_).trials().size(), 3);
  walk_.num_samples = 1;
  EXPECT_EQ(run(walk_).trials().size(), 3);
  EXPECT_EQ(outcome_of(dir_), before);
}

TEST_F(Resume, GetsTheScoreThatAKilledFunctionWasAboutToReturn) {
  struct Listener final : Callback {
    void on_result(RunContext& /*run*/, const TrialInfo& /*trial*/, const Result& result) override {
      if (result.step() == 3) {
        last_is_stored.count_down();
      }
    }
    std::latch last_is_stored{1};
  };
  const auto scoring = [](bool saves, bool says_done, const std::function<void()>& evaluate) {
    return [=](Trial& trial) {
      const Saver save = saves ? Saver([](const fs::path& /*dir*/) {}) : Saver();
      for (std::int64_t epoch = trial.iteration(); epoch < 3; ++epoch) {
        trial.report({{"loss", 9}, {"done", says_done && epoch == 2}}, save);
      }
      evaluate();
      return 0.25;
    };
  };
  walk_.num_samples = 1;
  walk_.space = {};
  walk_.stop.at_least = {{"training_iteration", 3}};
  walk_.checkpoints = {};
  // ThreadSanitizer lets a fork start no threads if one of oneTBB's workers was left behind.
  walk_.execution.executor = Executor::Inline;
  for (const auto& [saves, says_done] : {std::pair(false, false), {true, false}, {true, true}}) {
    walk_.name += '_';
    const pid_t driver = fork();
    if (driver == 0) {
      const auto listener = std::make_shared<Listener>();
      walk_.callbacks = {listener};
      walk_.trainable = scoring(saves, says_done, [&] {
        listener->last_is_stored.wait();
        _exit(0);
      });
      run(walk_);
      _exit(1);
    }
    int status = -1;
    waitpid(driver, &status, 0);
    ASSERT_EQ(status, 0);
    walk_.trainable = scoring(saves, says_done, [] {});
    const TrialInfo best = run(walk_).best();
    EXPECT_EQ(best.outcome().number("loss"), 0.25) << saves << says_done;
    EXPECT_EQ(best.last_result.number("training_iteration"), 3);
  }
}

TEST_F(Resume, WithMoreSamplesEndsAsIfTheyHadBeenAskedForAtOnce) {
  walk_.space = {{"x", uniform(0, 1)}, {"side", grid({"left", "right"})}};
  walk_.trainable = walker([](Trial& trial, std::int64_t) { trial.config().at("side"); });
  walk_.scheduler = AsyncHyperBand({.reduction_factor = 2});
  walk_.num_samples = 2;
  run(walk_);
  walk_.num_samples = 4;
  const std::string expected = undisturbed(walk_);
  walk_.seed.reset();
  EXPECT_EQ(run(walk_).trials().size(), 8);
  EXPECT_EQ(outcome_of(dir_), expected);
}

TEST_F(Resume, CountsTheTimeSpentAndGoesOnWithALargerBudget) {
  // The budget may be spent before a trial starts, and a store without a trial is begun anew.
  cancel_walk_at(walk_, 0, 1);
  Experiment slow = walk_;
  slow.stop.time_budget_seconds = 0.05;
  slow.trainable = [](Trial& trial) {
    while (!trial.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  };
  const Analysis first = run(slow);
  ASSERT_EQ(first.end_reason(), EndReason::TimeBudget);

  walk_.stop.time_budget_seconds = 0.05;
  const Analysis spent = run(walk_);
  EXPECT_EQ(spent.end_reason(), EndReason::TimeBudget);
  EXPECT_EQ(spent.trials().size(), first.trials().size());

  walk_.stop.time_budget_seconds = 3600;
  const Analysis grown = run(walk_);
  EXPECT_EQ(grown.end_reason(), EndReason::Finished);
  EXPECT_EQ(grown.history(2).size(), 6);
}

TEST_F(Resume, FindsItsCheckpointsInAMovedAndRenamedDirectory) {
  cancel_walk_at(walk_, 1, 4);
  const std::string expected = undisturbed(walk_);
  const QuickDir elsewhere;
  fs::rename(dir_, elsewhere.path() / "moved");
  walk_.storage.local_dir = elsewhere.path();
  walk_.name = "moved";
  const Analysis analysis = run(walk_);
  EXPECT_EQ(analysis.history(1).at(3).attempt(), 1);
  EXPECT_EQ(outcome_of(elsewhere.path() / "moved"), expected);
  EXPECT_TRUE(fs::is_empty(scratch_.path()));
}

TEST_F(Resume, OfACopyPrunesNothingOfTheOriginal) {
  walk_.checkpoints.keep = 1;
  cancel_walk_at(walk_, 1, 4);
  const auto original = contents_under(dir_);
  const QuickDir copy;
  fs::copy(scratch_.path(), copy.path(), fs::copy_options::recursive);
  walk_.storage.local_dir = copy.path();
  EXPECT_EQ(outcome_of(run(walk_).dir()), undisturbed(walk_));
  EXPECT_TRUE(contents_under(dir_) == original);
}

TEST_F(Resume, IsRefusedForAnotherExperimentAndChangesNothing) {
  walk_.scheduler = AsyncHyperBand({.max_t = 9});
  cancel_walk_at(walk_, 0, 3);
  const auto before = contents_under(dir_);
  const auto expect_refused = [&](std::string_view words, const auto& change) {
    Experiment changed = walk_;
    change(changed);
    EXPECT_REFUSED(words, run(changed));
    EXPECT_TRUE(contents_under(dir_) == before) << words;
  };
  expect_refused("set storage.resume", [](Experiment& e) { e.storage.resume = false; });
  expect_refused("'space/x/uniform' was [0.0, 1.0] and is now [0.0, 2.0]",
                 [](Experiment& e) { e.space = {{"x", uniform(0, 2)}}; });
  expect_refused("'space/y' was absent and is now 1",
                 [](Experiment& e) { e.space = {{"x", uniform(0, 1)}, {"y", 1}}; });
  expect_refused("'objective/mode'", [](Experiment& e) { e.objective = maximize("loss"); });
  expect_refused("'objective/metric'", [](Experiment& e) { e.objective = minimize("position"); });
  expect_refused("'scheduler/name'", [](Experiment& e) { e.scheduler = Fifo(); });
  expect_refused("'scheduler/settings/max_t' was 9.0 and is now 27.0",
                 [](Experiment& e) { e.scheduler = AsyncHyperBand({.max_t = 27}); });
  expect_refused("'searcher/name'", [](Experiment& e) { e.searcher = RandomSearch(); });
  expect_refused("'points_to_evaluate'",
                 [](Experiment& e) { e.points_to_evaluate = {{{"x", 0.5}}}; });
  expect_refused("'seed' was 7 and is now 0", [](Experiment& e) { e.seed = 0; });
  expect_refused("'seed' was 7 and is now 18446744073709551615",
                 [](Experiment& e) { e.seed = ~std::uint64_t{0}; });
  EXPECT_REFUSED("'driver'", Study({.name = "walk", .storage = walk_.storage}));
  EXPECT_EQ(run(walk_).end_reason(), EndReason::Finished);
}

TEST_F(Resume, ClearsAwayOnlyWhatRungLeftHalfDone) {
  const fs::path trial = cancel_walk_at(walk_, 0, 2).dir(0);
  fs::copy(trial / "checkpoint_000000", trial / "checkpoint_000007");
  fs::copy(trial / "checkpoint_000000", trial / ".rung_writing_checkpoint_000008");
  fs::copy(trial / "checkpoint_000000", trial / "my_copy");
  scratch_.write(trial / "checkpoint_000009/mine", "not rung's");
  fs::create_directory(trial / "checkpoint_000010");
  run(walk_);
  EXPECT_FALSE(fs::exists(trial / "checkpoint_000010"));
  EXPECT_FALSE(fs::exists(trial / "checkpoint_000007"));
  EXPECT_FALSE(fs::exists(trial / ".rung_writing_checkpoint_000008"));
  EXPECT_TRUE(fs::exists(trial / "my_copy/walk"));
  EXPECT_TRUE(fs::exists(trial / "checkpoint_000009/mine"));
}

}  // namespace
}  // namespace rung::test
