// What a resume may change, who may open an experiment, and what damage does to both.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>
#include <latch>
#include <thread>

#include "rung/rung.hpp"
#include "storage/sqlite/driver_lock.hpp"
#include "storage/sqlite/sqlite.hpp"
#include "support/file_text.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

namespace fs = std::filesystem;
using detail::Connection;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Stored : public testing::Test {
 protected:
  static std::string undisturbed(Experiment experiment,
                                 Checkpoints checkpoints = Checkpoints::Compared) {
    const QuickDir other;
    experiment.storage.local_dir = other.path();
    return outcome_of(run(std::move(experiment)).dir(), checkpoints);
  }

  QuickDir scratch_;
  fs::path dir_ = scratch_.path() / "walk";
  Experiment walk_ = stored_walk(scratch_.path());
};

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
  run(walk_);
  EXPECT_FALSE(fs::exists(trial / "checkpoint_000007"));
  EXPECT_FALSE(fs::exists(trial / ".rung_writing_checkpoint_000008"));
  EXPECT_TRUE(fs::exists(trial / "my_copy/walk"));
  EXPECT_TRUE(fs::exists(trial / "checkpoint_000009/mine"));
}

using SecondDriver = Stored;

TEST_F(SecondDriver, InTheSameProcessIsRefusedWhileTheFirstGoesOn) {
  const std::string expected = undisturbed(walk_);
  fs::create_directory_symlink(scratch_.path(), scratch_.path() / "alias");
  Experiment first = walk_;
  first.trainable = walker([&](const Trial& trial, std::int64_t step) {
    if (trial.id() == 1 && step == 3) {
      EXPECT_THROW(run(walk_), BusyError);
      // Closing the lock file after a refusal or a look must not release it.
      Analysis::open(dir_);
      EXPECT_THROW(run(stored_walk(scratch_.path() / "alias")), BusyError);
      EXPECT_THROW(Study({.name = "walk", .storage = walk_.storage}), BusyError);
    }
  });
  run(first);
  EXPECT_EQ(outcome_of(dir_), expected);
}

TEST_F(SecondDriver, LosesARaceForANewDirectory) {
  constexpr int racers = 4;
  std::latch ready(racers);
  std::latch tried(racers);
  std::atomic<int> refused = 0;
  std::vector<std::jthread> threads(racers);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      std::optional<Study> study;
      ready.arrive_and_wait();
      try {
        study.emplace(StudyOptions{.storage = walk_.storage});
      } catch (const BusyError&) {
        ++refused;
      }
      tried.arrive_and_wait();
    });
  }
  threads.clear();
  EXPECT_EQ(refused, racers - 1);
}

TEST_F(SecondDriver, IsNotKeptOutByAProcessThatTheFirstForked) {
  pid_t child = 0;
  {
    const Study study({.storage = walk_.storage});
    child = fork();
    if (child == 0) {
      pause();
      _exit(0);
    }
  }
  ASSERT_GT(child, 0);
  EXPECT_NO_THROW(Study({.storage = walk_.storage}));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

TEST_F(SecondDriver, IsNotKeptOutByAForkThatOutlivesAKilledOneForAMoment) {
  fs::create_directories(dir_);
  const pid_t driver = fork();
  if (driver == 0) {
    const detail::DriverLock lock(dir_);
    if (fork() == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    raise(SIGKILL);
  }
  ASSERT_GT(driver, 0);
  waitpid(driver, nullptr, 0);
  EXPECT_EQ(run(walk_).ranking().size(), 3);
}

using Open = Stored;

TEST_F(Open, SeesAGrowingPrefixWhileDriversComeAndGo) {
  walk_.checkpoints = {};
  run(walk_);
  auto drivers = std::async(std::launch::async, [&] {
    for (walk_.num_samples = 4; walk_.num_samples <= 20; ++walk_.num_samples) {
      run(walk_);
    }
  });
  std::size_t seen = 0;
  for (bool is_last = false; !is_last;) {
    is_last = drivers.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    const Analysis analysis = Analysis::open(dir_);
    ASSERT_GE(analysis.trials().size(), std::exchange(seen, analysis.trials().size()));
    const TrialInfo& newest = analysis.trials().back();
    ASSERT_EQ(std::ssize(analysis.history(newest.id)), newest.last_result.step());
  }
  drivers.get();
  EXPECT_EQ(seen, 20);
}

TEST_F(Open, ChangesNothingOfAFinishedRunWhichIsOneFile) {
  const Analysis ran = run(walk_);
  const auto before = contents_under(dir_);
  EXPECT_FALSE(before.contains("rung.db-wal"));
  const Analysis opened = Analysis::open(dir_ / "");
  EXPECT_EQ(opened.name(), "walk");
  EXPECT_EQ(opened.best().id, ran.best().id);
  EXPECT_EQ(opened.best_checkpoint()->path, ran.best_checkpoint()->path);
  EXPECT_EQ(opened.history(2).back().to_value(), ran.trial(2).last_result.to_value());
  EXPECT_TRUE(contents_under(dir_) == before);
}

TEST_F(Open, SaysWhatIsInAWrongDirectory) {
  const fs::path trial = run(walk_).dir(0);
  EXPECT_REFUSED("it holds the experiments 'walk'", Analysis::open(scratch_.path()));
  EXPECT_REFUSED("there is no experiment in", Analysis::open(trial));
  EXPECT_REFUSED("No such file or directory", Analysis::open(scratch_.path() / "wlak"));
  EXPECT_REFUSED("Not a directory", Analysis::open(dir_ / "rung.db"));
  EXPECT_FALSE(fs::exists(scratch_.path() / "wlak"));
}

TEST_F(Open, TakesOddCharactersInThePath) {
  const std::string odd = "file:a b%41?mode=ro#'\"é\xFF";
  walk_.storage.local_dir /= odd;
  walk_.name = odd;
  cancel_walk_at(walk_, 1, 4);
  EXPECT_EQ(run(walk_).history(1).at(3).attempt(), 1);
  const Analysis analysis = Analysis::open(scratch_.path() / odd / odd);
  EXPECT_EQ(analysis.name(), odd);
  EXPECT_EQ(analysis.ranking().size(), 3);
}

class DamagedStore : public Stored {
 protected:
  void SetUp() override { cancel_walk_at(walk_, 1, 4); }

  void change(const std::string& sql) const {
    Connection(file_, Connection::Access::Create).execute(sql);
  }

  void expect_reported(std::string_view words) const {
    const auto before = contents_under(dir_);
    EXPECT_STORAGE_ERROR(words, Analysis::open(dir_));
    EXPECT_STORAGE_ERROR(words, run(walk_));
    EXPECT_TRUE(contents_under(dir_) == before);
  }

  fs::path file_ = dir_ / "rung.db";
};

TEST_F(DamagedStore, ThatIsNoDatabase) {
  scratch_.write(file_, std::string(5000, 'x'));
  expect_reported("rung.db is damaged");
}

TEST_F(DamagedStore, ThatIsCutShort) {
  fs::resize_file(file_, fs::file_size(file_) / 2);
  expect_reported("rung.db is damaged");
}

TEST_F(DamagedStore, ThatIsEmptyBesideItsTrials) {
  fs::resize_file(file_, 0);
  expect_reported("rung.db is damaged");
}

TEST_F(DamagedStore, WithOneBitFlipped) {
  std::string bytes = text_of(file_);
  bytes.at(bytes.rfind("position")) ^= 1;
  scratch_.write(file_, bytes);
  expect_reported("its checksum is wrong");
}

TEST_F(DamagedStore, WithAnEventMissing) {
  change("DELETE FROM events WHERE seq = 5");
  expect_reported("event 5 cannot be read, since it is missing");
}

TEST_F(DamagedStore, WithAnEventMovedToAnotherTrial) {
  change("UPDATE events SET trial = 1 WHERE seq = 5");
  expect_reported("event 5 cannot be read");
}

TEST_F(DamagedStore, WithoutItsEvents) {
  change("DROP TABLE events");
  expect_reported("no such table: events");
}

TEST_F(DamagedStore, WithAnotherDefinition) {
  change("UPDATE experiment SET definition = x'a0'");
  expect_reported("the checksum of the definition is wrong");
}

TEST_F(DamagedStore, ThatIsSomeoneElses) {
  fs::remove(file_);
  change("CREATE TABLE events(name); INSERT INTO events VALUES ('precious')");
  expect_reported("not one of rung's");
}

TEST_F(DamagedStore, ThatIsNewer) {
  change("PRAGMA user_version = 2");
  expect_reported("has format 2, but this version of rung reads formats up to 1; upgrade rung");
}

/// The first trial has checkpoints of steps 2 and 4.
class DamagedCheckpoint : public Stored {
 protected:
  void expect_fall_back(std::int64_t step, const std::string& why) {
    const Analysis analysis = run(walk_);
    EXPECT_THAT(analysis.warnings(),
                testing::Contains(AllOf(HasSubstr("checkpoint_000001"), HasSubstr(why))));
    EXPECT_EQ(analysis.trial(0).num_failures, 0);
    for (const Result& result : analysis.history(0)) {
      EXPECT_EQ(result.attempt() == 1, result.step() <= step) << result;
    }
    const std::string outcome = outcome_of(dir_, Checkpoints::Ignored);
    const std::string expected = undisturbed(walk_, Checkpoints::Ignored);
    EXPECT_EQ(outcome.substr(outcome.find("\nfunction_")),
              expected.substr(expected.find("\nfunction_")));
  }

  fs::path trial_ = cancel_walk_at(walk_, 0, 4).dir(0);
  fs::path newest_ = trial_ / "checkpoint_000001";
};

TEST_F(DamagedCheckpoint, WithATruncatedFileGivesWayToTheOneBefore) {
  fs::resize_file(newest_ / "walk", 3);
  expect_fall_back(2, "'walk' has changed in size");
}

TEST_F(DamagedCheckpoint, WithAFileMissingGivesWayToTheOneBefore) {
  fs::remove(newest_ / "walk");
  expect_fall_back(2, "'walk' is missing");
}

TEST_F(DamagedCheckpoint, WithATornManifestGivesWayToTheOneBefore) {
  fs::resize_file(newest_ / ".rung_checkpoint.json", 20);
  expect_fall_back(2, "its manifest cannot be read");
}

TEST_F(DamagedCheckpoint, ThatIsNoDirectoryGivesWayToTheOneBefore) {
  fs::remove_all(newest_);
  scratch_.write(newest_, "a file");
  expect_fall_back(2, "its manifest is missing");
}

TEST_F(DamagedCheckpoint, GoneWithItsWholeTrialGivesWayToTheStart) {
  fs::remove_all(trial_);
  expect_fall_back(0, "it is missing");
}

TEST_F(DamagedCheckpoint, ThatIsNewerEndsTheRunAndIsKept) {
  const std::string manifest = text_of(newest_ / ".rung_checkpoint.json");
  scratch_.write(newest_ / ".rung_checkpoint.json", R"({"format": 3})");
  EXPECT_STORAGE_ERROR("upgrade rung", run(walk_));
  scratch_.write(newest_ / ".rung_checkpoint.json", manifest);
  EXPECT_THAT(run(walk_).warnings(), ElementsAre());
  EXPECT_EQ(outcome_of(dir_), undisturbed(walk_));
}

}  // namespace
}  // namespace rung::test
