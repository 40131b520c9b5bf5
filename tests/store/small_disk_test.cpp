// Disks that are really full or read-only: a tmpfs in a mount namespace of the test's own.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <thread>

#include "rung/rung.hpp"
#include "storage/sqlite/sqlite.hpp"
#include "support/captured_process.hpp"
#include "support/child_process.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

namespace fs = std::filesystem;

constexpr int cannot_mount = 77;
constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::string_view remedy = "the disk is full: make room, then resume";

bool enter_mount_namespace() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(user == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER) != 0) {
    return false;
  }
  if (user != 0) {
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << "0 " << user << " 1";
    std::ofstream("/proc/self/gid_map") << "0 " << group << " 1";
  }
  return mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

class SmallDisk : public testing::Test {
 protected:
  /// In the test's first process, runs the test again in a second one and returns false. There it
  /// mounts 2 MiB on `disk_`.
  bool mount_or_delegate() {
    const char* given = std::getenv("RUNG_TEST_DISK");  // NOLINT(concurrency-mt-unsafe)
    if (given == nullptr) {
      delegate();
      return false;
    }
    if (!enter_mount_namespace() || mount("tmpfs", given, "tmpfs", 0, "size=2m") != 0) {
      std::cout << std::generic_category().message(errno) << std::flush;
      _exit(cannot_mount);
    }
    disk_ = given;
    dir_ = disk_ / "walk";
    walk_ = stored_walk(disk_);
    return true;
  }

  void remount(unsigned long flags, const char* options) const {
    ASSERT_EQ(mount(nullptr, disk_.c_str(), nullptr, MS_REMOUNT | flags, options), 0);
  }

  void fill() const { std::ofstream(disk_ / "ballast") << std::string(2 * mebibyte, 'b'); }

  void expect_full(std::string_view file) const {
    try {
      run(walk_);
      ADD_FAILURE() << "nothing was thrown";
    } catch (const StorageError& error) {
      EXPECT_THAT(error.what(),
                  testing::AllOf(testing::HasSubstr(file), testing::HasSubstr(remedy)));
    }
    const Analysis analysis = Analysis::open(dir_);
    for (const TrialInfo& trial : analysis.trials()) {
      EXPECT_EQ(trial.num_failures, 0) << trial.error;
      EXPECT_NE(trial.status, TrialStatus::Running);
    }
  }

  void expect_resume_with_room(Checkpoints checkpoints = Checkpoints::Ignored) {
    remount(0, "size=200m");
    run(walk_);
    walk_.storage.local_dir = disk_ / "calm";
    EXPECT_TRUE(outcome_of(dir_, checkpoints) == outcome_of(run(walk_).dir(), checkpoints));
  }

  /// The second checkpoint of the second trial is too large for the disk.
  void expect_full_when_saving(const std::function<void(const fs::path&)>& save_weights) {
    walk_.trainable = [&](Trial& trial) {
      Walk walk;
      if (trial.restore_dir()) {
        walk.restore(*trial.restore_dir());
      }
      while (trial.report(walk.advance(trial), [&](const fs::path& dir) {
        walk.save(dir);
        if (trial.id() == 1 && walk.steps == 4) {
          save_weights(dir / "weights");
        }
      })) {
      }
    };
    // Then a trial's directory holds nothing but checkpoints.
    walk_.storage.logs = LogOptions::none();
    expect_full("");
    const Analysis analysis = Analysis::open(dir_);
    EXPECT_LE(analysis.trial(1).checkpoints.size(), 1);
    EXPECT_THAT(contents_under(analysis.dir(1)),
                testing::Each(testing::Key(testing::StartsWith("checkpoint_000000"))));
    expect_resume_with_room(Checkpoints::Compared);
  }

  fs::path disk_;
  fs::path dir_;
  Experiment walk_;

 private:
  static void delegate() {
    const ScratchDir mount_point;
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    const auto [status, output] =
        ChildProcess({"/proc/self/exe",
                      std::string("--gtest_filter=") + test.test_suite_name() + '.' + test.name()},
                     {"RUNG_TEST_DISK=" + mount_point.path().string()})
            .wait();
    if (status == cannot_mount) {
      GTEST_SKIP() << "no tmpfs can be mounted here: " << output.substr(output.rfind('\n') + 1);
    }
    EXPECT_EQ(status, 0) << output;
    EXPECT_THAT(output, testing::HasSubstr("1 test from"));
  }
};

TEST_F(SmallDisk, FullFromTheStart) {
  if (mount_or_delegate()) {
    fill();
    EXPECT_STORAGE_ERROR(remedy, run(walk_));
    walk_.storage.resume = false;
    expect_resume_with_room(Checkpoints::Compared);
  }
}

TEST_F(SmallDisk, FullForTheStoreAndStillFullAtTheResume) {
  if (mount_or_delegate()) {
    walk_.storage.logs = LogOptions::none();
    walk_.checkpoints = {};
    walk_.trainable = [](Trial& trial) {
      while (
          trial.report({{"loss", trial.config().at("x")}, {"text", std::string(200'000, 't')}})) {
      }
    };
    expect_full("rung.db");
    fill();
    expect_full("rung.db");
    expect_resume_with_room();
  }
}

/// Holds the logs of the next run back until the store has that run's end.
class StoreFirst final : public Callback {
 public:
  explicit StoreFirst(const fs::path& dir) : file_(dir / "rung.db"), ends_before_(stored_ends()) {}

  void on_run_start(RunContext& /*run*/) override {
    EXPECT_TRUE(comes_true([&] { return stored_ends() > ends_before_; }));
  }

 private:
  std::int64_t stored_ends() const {
    return detail::Connection(file_, detail::Connection::Access::Read)
        .integer_of("SELECT count(*) FROM events WHERE kind = 1");
  }

  fs::path file_;
  std::int64_t ends_before_;
};

TEST_F(SmallDisk, FullForTheLogs) {
  if (mount_or_delegate()) {
    // The store holds a config once, and `result.json` on every line.
    walk_.space = {{"x", uniform(0, 1)}, {"text", std::string(20'000, 't')}};
    walk_.stop.at_least = {{"training_iteration", 50}};
    walk_.checkpoints = {.automatic = false};
    Experiment unlogged = walk_;
    unlogged.storage.logs = LogOptions::none();
    // The logs fill the disk, but the store may be the first to notice.
    expect_full("");
    // With the store complete, it is the repair of the logs that runs out of room.
    remount(0, "size=2800k");
    run(unlogged);
    walk_.callbacks = {std::make_shared<StoreFirst>(dir_)};
    expect_full("result.json");
    walk_.callbacks.clear();
    expect_resume_with_room();
  }
}

TEST_F(SmallDisk, FullForASaverThatThrows) {
  if (mount_or_delegate()) {
    expect_full_when_saving([](const fs::path& file) {
      if (!(std::ofstream(file) << std::string(3 * mebibyte, 'w'))) {
        throw std::runtime_error("could not save");
      }
    });
  }
}

TEST_F(SmallDisk, FullForASaverThatTidiesUpAndThrows) {
  if (mount_or_delegate()) {
    expect_full_when_saving([](const fs::path& file) {
      if (!(std::ofstream(file) << std::string(3 * mebibyte, 'w'))) {
        fs::remove(file);
        throw std::runtime_error("could not save");
      }
    });
  }
}

TEST_F(SmallDisk, FullForASaverThatFailsSilently) {
  if (mount_or_delegate()) {
    expect_full_when_saving(
        [](const fs::path& file) { std::ofstream(file) << std::string(3 * mebibyte, 'w'); });
  }
}

TEST_F(SmallDisk, FullForASaverThatFailsSilentlyOnAnotherThread) {
  if (mount_or_delegate()) {
    expect_full_when_saving([](const fs::path& file) {
      const std::jthread writer([&] { std::ofstream(file) << std::string(3 * mebibyte, 'w'); });
    });
  }
}

TEST_F(SmallDisk, FullOnlyWhileASaverFailsSilently) {
  if (mount_or_delegate()) {
    std::ofstream(disk_ / "ballast") << std::string(mebibyte / 2, 'b');
    expect_full_when_saving([&](const fs::path& file) {
      std::ofstream(file) << std::string(3 * mebibyte, 'w');
      // As when another trial's checkpoint is pruned just then.
      fs::resize_file(disk_ / "ballast", 0);
    });
  }
}

TEST_F(SmallDisk, FullForAStudyWhichKeepsWhatWasTold) {
  if (mount_or_delegate()) {
    const StudyOptions options{.space = walk_.space,
                               .objective = walk_.objective,
                               .storage = {.local_dir = disk_, .resume = true}};
    std::size_t told = 0;
    {
      Study study(options);
      study.tell(study.ask()->id, 1);
      fill();
      const auto go_on = [&] {
        for (told = 1; told < 1000; ++told) {
          study.tell(study.ask()->id, 1);
        }
      };
      EXPECT_STORAGE_ERROR(remedy, go_on());
      EXPECT_STORAGE_ERROR(remedy, study.ask());
    }
    fs::remove(disk_ / "ballast");
    Study study(options);
    EXPECT_GE(study.snapshot().ranking().size(), told);
    study.tell(study.ask()->id, 0);
  }
}

TEST_F(SmallDisk, ReadOnlyStillOpensFinishedAndKilledRuns) {
  if (mount_or_delegate()) {
    const std::string driver = RUNG_TEST_PROGRAM_DIR "/doomed_driver";
    const fs::path odd = disk_ / "a b%41?#";
    run(stored_walk(odd / "finished"));
    for (const char* name : {"killed", "without_index"}) {
      ChildProcess({driver, "Plain", odd / name, "settle", "13"}).wait();
    }
    ASSERT_TRUE(fs::remove(odd / "without_index/walk/rung.db-shm"));
    remount(MS_RDONLY, nullptr);
    EXPECT_EQ(Analysis::open(odd / "finished/walk").history(2).size(), 6);
    for (const char* name : {"killed", "without_index"}) {
      const Analysis analysis = Analysis::open(odd / name / "walk");
      EXPECT_EQ(analysis.trial(1).status, TrialStatus::Pending) << name;
      EXPECT_EQ(analysis.history(1).size(), 3) << name;
    }
    EXPECT_STORAGE_ERROR("Read-only file system", run(stored_walk(odd / "killed")));
  }
}

}  // namespace
}  // namespace rung::test
