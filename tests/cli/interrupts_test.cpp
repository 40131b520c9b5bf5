// Hang-ups, closed pipes, and what a run says while it waits to end.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "cli/run_rig.hpp"
#include "os/process/descriptor.hpp"
#include "support/patience.hpp"

namespace rung::test {
namespace {

/// The parameter is the executor.
class Interrupts : public RunRig, public testing::WithParamInterface<std::string> {
 protected:
  /// A trial that prints in each step, and stays in its third until it is released.
  static Words held_run(Words launcher, const Words& flags) {
    for (const Words& part :
         {run_command_line({"--run=Counter", "-vv", "--executor", GetParam(), "--config",
                            "{waits_at: 3, heeds_stop: false, talks: true}"}),
          flags}) {
      launcher.insert(launcher.end(), part.begin(), part.end());
    }
    return launcher;
  }

  /// Its reader leaves after one line, and then makes the file `closed`.
  static Words into_head(const Words& flags) {
    return held_run({"sh", "-c",
                     R"(trap : INT
                        { trap : INT; "$@"; echo $? >status; } 2>&1 |
                          { head -n 1; exec <&-; touch closed; })",
                     "sh"},
                    flags);
  }

  /// The far end of a pseudo-terminal, and the name of the near one.
  static std::pair<detail::Descriptor, std::string> open_terminal() {
    detail::Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
    std::array<char, 64> name{};
    EXPECT_EQ(unlockpt(master.number()), 0);
    EXPECT_EQ(ptsname_r(master.number(), name.data(), name.size()), 0);
    return {std::move(master), name.data()};
  }

  /// In its third step, with a result in the store.
  bool is_held() const {
    return exists("waiting_") && !stored().trials().empty() && !stored().history(0).empty();
  }

  void close_once_held(detail::Descriptor& master) const {
    EXPECT_TRUE(comes_true([&] {
      std::array<char, 4096> shown{};
      [[maybe_unused]] const ssize_t count = ::read(master.number(), shown.data(), shown.size());
      return is_held();
    }));
    master.close();
  }

  void expect_saved_and_uploaded() const {
    const TrialInfo trial = Analysis::open(dir_.path() / "up/default").trial(0);
    EXPECT_EQ(trial.status, TrialStatus::Pending);
    EXPECT_EQ(trial.num_failures, 0);
    ASSERT_FALSE(trial.checkpoints.empty());
    EXPECT_GE(trial.last_result.step(), 3);
    EXPECT_EQ(text_of(trial.checkpoints.back().path / "steps"),
              std::to_string(trial.last_result.step()));
  }

  void expect_finished() const {
    EXPECT_EQ(stored().end_reason(), EndReason::Finished);
    EXPECT_EQ(stored().trial(0).num_failures, 0);
    EXPECT_EQ(stored().history(0).size(), 5);
  }

  static bool comes_to_say(const CapturedProcess& driver, const std::string& words) {
    return comes_true([&] { return driver.err().find(words) != std::string::npos; });
  }
};

TEST_P(Interrupts, ATerminalThatClosesLeavesTheCheckpointAndTheUpload) {
  auto [master, terminal] = open_terminal();
  CapturedProcess driver(
      held_run(
          {"sh", "-c", R"(exec setsid -wc setpriv --pdeathsig KILL "$@" <$0 >$0 2>$0)", terminal},
          {"--upload-dir=up"}),
      {.dir = dir_.path(), .variables = {"TERM=xterm"}});
  close_once_held(master);
  dir_.write("released", "");
  EXPECT_EQ(driver.wait().status, 130);
  expect_saved_and_uploaded();
}

TEST_P(Interrupts, ARunThatOutlivesItsTerminalFinishes) {
  auto [master, terminal] = open_terminal();
  CapturedProcess driver(held_run({}, {"--stop={steps: 5}"}),
                         {.dir = dir_.path(), .stdout_file = terminal});
  close_once_held(master);
  dir_.write("released", "");
  EXPECT_TRUE(ended(driver.wait(), 0));
  expect_finished();
}

TEST_P(Interrupts, MoreHangUpsToTheWholeJobAreNoSecondInterrupt) {
  CapturedProcess driver(held_run({}, {"--upload-dir=up"}), {.dir = dir_.path()});
  ASSERT_TRUE(comes_true([&] { return is_held(); }));
  const auto trial_process = stored().trial(0).last_result.get<pid_t>("pid");
  for (const char* answer : {"Stopping once the trials have saved", "waiting for trial"}) {
    driver.send_to_group(SIGHUP);
    ::kill(trial_process, SIGHUP);
    ASSERT_TRUE(comes_to_say(driver, answer));
  }
  dir_.write("released", "");
  EXPECT_TRUE(ended(driver.wait(), 130, "run the same command with --resume"));
  expect_saved_and_uploaded();
}

TEST_P(Interrupts, UnderNohupAHangUpDoesNothing) {
  CapturedProcess driver(held_run({"nohup"}, {"--stop={steps: 5}"}), {.dir = dir_.path()});
  ASSERT_TRUE(comes_true([&] { return exists("waiting_"); }));
  driver.send_to_group(SIGHUP);
  dir_.write("released", "");
  EXPECT_TRUE(ended(driver.wait(), 0));
  expect_finished();
}

TEST_P(Interrupts, AClosedPipeEndsNeitherTheRunNorATrialThatPrints) {
  CapturedProcess shell(into_head({"--stop={steps: 5}"}), {.dir = dir_.path()});
  ASSERT_TRUE(comes_true([&] { return exists("closed"); }));
  dir_.write("released", "");
  shell.wait();
  EXPECT_EQ(text_of(dir_.path() / "status"), "0\n");
  expect_finished();
}

TEST_P(Interrupts, CtrlCWithAClosedPipeLeavesTheCheckpointAndTheUpload) {
  CapturedProcess shell(into_head({"--upload-dir=up"}), {.dir = dir_.path()});
  ASSERT_TRUE(comes_true([&] { return exists("closed") && exists("waiting_"); }));
  shell.send_to_group(SIGINT);
  dir_.write("released", "");
  shell.wait();
  EXPECT_EQ(text_of(dir_.path() / "status"), "130\n");
  expect_saved_and_uploaded();
}

TEST_P(Interrupts, TheTrialAndTheUploadThatAreWaitedForAreNamed) {
  CapturedProcess driver(held_run({}, {"--upload-dir=up"}), {.dir = dir_.path()});
  ASSERT_TRUE(comes_true([&] { return is_held(); }));
  driver.send(SIGINT);
  const std::string way_out =
      ". Ctrl-C again (kill -INT " + std::to_string(driver.pid()) + ") leaves at once";
  ASSERT_TRUE(comes_to_say(
      driver, "interrupted; waiting for trial " + stored().trial(0).name + " to stop" + way_out));
  dir_.write("released", "");
  const Captured ran = driver.wait();
  EXPECT_TRUE(ended(ran, 130, "waiting for the last upload to "));
  EXPECT_TRUE(ended(ran, 130, "up" + way_out));
}

TEST_P(Interrupts, ASpentBudgetSaysWhatItWaitsForAndHowLong) {
  const std::string limit = ". One that is still in its step 1d00h after the budget is killed";
  EXPECT_TRUE(holds_with_enough_time(0.25, [&](double seconds) {
    const std::string budget = std::to_string(seconds);
    CapturedProcess driver(
        held_run({}, {"--time-budget", budget, "--budget-grace=86400", "--name", budget}),
        {.dir = dir_.path()});
    EXPECT_TRUE(comes_true([&] { return exists("waiting_") || !driver.is_running(); }));
    if (!exists("waiting_")) {
      return false;
    }
    EXPECT_TRUE(comes_to_say(driver, "the time budget is spent; waiting for trial Counter"));
    dir_.write("released", "");
    EXPECT_TRUE(ended(driver.wait(), 0,
                      " to stop" + (GetParam() == "process" ? limit : "") + ". Ctrl-C twice"));
    EXPECT_EQ(stored(budget).history(0).size(), 3);
    return true;
  }));
}

INSTANTIATE_TEST_SUITE_P(Executors, Interrupts, testing::Values("thread", "process"),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace rung::test
