#include "rung/terminal_progress.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "output/pseudo_terminal.hpp"
#include "output/terminal/screen.hpp"
#include "rung/error.hpp"
#include "support/scratch_dir.hpp"

namespace rung {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class FakeRun final : public RunContext {
 public:
  explicit FakeRun(std::string name, bool is_resumed = false)
      : name_(std::move(name)), is_resumed_(is_resumed) {}

  const std::string& name() const override { return name_; }
  const Space& space() const override { return space_; }
  const Objective& objective() const override { return objective_; }
  bool is_resumed() const override { return is_resumed_; }
  const std::filesystem::path& dir() const override { return dir_; }
  std::filesystem::path dir(const TrialInfo& trial) override { return dir_ / trial.dir_name; }
  void cancel() override { ADD_FAILURE() << "showing progress cancelled the run"; }

 private:
  std::string name_;
  bool is_resumed_;
  Space space_ = {{"lr", uniform(0, 1)}, {"fixed", 1}};
  Objective objective_ = minimize("loss");
  std::filesystem::path dir_ = "out";
};

/// Sets or unsets a variable while it lives.
// NOLINTBEGIN(concurrency-mt-unsafe): these tests start no threads.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* earlier = std::getenv(name)) {
      earlier_ = earlier;
    }
    set(value);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { set(earlier_ ? earlier_->c_str() : nullptr); }

  void set(const char* value) const {
    EXPECT_EQ(value != nullptr ? setenv(name_, value, 1) : unsetenv(name_), 0);
  }

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};
// NOLINTEND(concurrency-mt-unsafe)

Progress after(double seconds, std::size_t running = 0) {
  const TrialInfo trial{.name = "t",
                        .config = {{"lr", 0.5}, {"fixed", 1}},
                        .last_result = {{"training_iteration", 3}, {"loss", 0.25}}};
  return {.terminated = 2,
          .running = std::vector(running, trial),
          .best = trial,
          .elapsed_seconds = seconds};
}

Progress finished() { return {.terminated = 2, .end_reason = EndReason::Finished}; }

class TerminalProgress : public testing::Test {
 protected:
  std::shared_ptr<Callback> started() {
    auto progress = terminal_progress({.stream = terminal.stream()});
    progress->on_run_start(run);
    return progress;
  }

  Variable term{"TERM", "xterm"};
  Variable no_color{"NO_COLOR", nullptr};
  test::PseudoTerminal terminal{60, 12};
  FakeRun run{"mlp"};
};

TEST_F(TerminalProgress, RedrawsTheTableBelowWhatItKeeps) {
  const auto progress = started();
  progress->on_progress(run, after(1, 4));
  progress->on_warning(run, "nothing reports 'los'");
  progress->on_progress(run, after(2, 2));
  progress->on_trial_error(run, {.name = "u", .num_failures = 1, .error = "boom"});
  progress->on_progress(run, after(30, 1));
  EXPECT_THAT(terminal.lines(),
              ElementsAre("mlp: starting in out", "mlp: warning: nothing reports 'los'",
                          "mlp: trial u failed: boom", "", "mlp: 2 trials in 30s; 1 running",
                          "best loss 0.25, trial t: lr=0.5", "  trial  iter  loss       lr",
                          "  t      3     0.25       0.5"));
  progress->on_run_end(run, finished());
  EXPECT_THAT(terminal.lines(),
              ElementsAre("mlp: starting in out", HasSubstr("warning"), HasSubstr("boom"),
                          "mlp: 2 trials in 0s; finished", "  stored in out", ""));
}

TEST_F(TerminalProgress, WritesNothingWhileNothingChanges) {
  const auto progress = started();
  progress->on_progress(run, after(1.2, 1));
  const std::string before = terminal.bytes();
  progress->on_progress(run, after(1.4, 1));
  EXPECT_EQ(terminal.bytes(), before);
}

TEST_F(TerminalProgress, LeavesNothingBehindAfterAResize) {
  const auto progress = started();
  progress->on_progress(run, after(1, 50));
  EXPECT_EQ(terminal.lines().size(), 1 + 12);
  terminal.resize(24, 4);
  progress->on_progress(run, after(2, 50));
  EXPECT_THAT(terminal.lines(), ElementsAre("mlp: starting in out", "", "mlp: 2 trials in 2s; ...",
                                            "best loss 0.25, trial t:", "     lr=0.5"));
  terminal.resize(60, 1);
  progress->on_progress(run, after(3, 50));
  EXPECT_THAT(terminal.lines(), ElementsAre("mlp: starting in out", ""));
}

TEST_F(TerminalProgress, KeepsALineThatTheProgramPrints) {
  const auto progress = started();
  progress->on_progress(run, after(1));
  std::fputs("loading\n", terminal.stream());
  progress->on_progress(run, after(2));
  EXPECT_THAT(terminal.lines(), ElementsAre("mlp: starting in out", "loading", "",
                                            "mlp: 2 trials in 2s", StartsWith("best")));
}

TEST_F(TerminalProgress, MakesRoomForThePromptBeforeAnAbruptExit) {
  const auto progress = started();
  progress->on_progress(run, after(1, 3));
  detail::clear_table_before_exit();
  EXPECT_THAT(terminal.lines(), ElementsAre("mlp: starting in out", ""));

  progress->on_run_end(run, finished());
  const std::string before = terminal.bytes();
  detail::clear_table_before_exit();
  EXPECT_EQ(terminal.bytes(), before);
}

TEST_F(TerminalProgress, SharesTheScreenBetweenRuns) {
  const auto progress = started();
  FakeRun other("cnn", true);
  progress->on_run_start(other);
  progress->on_progress(run, after(1, 50));
  progress->on_progress(other, after(1, 40));
  EXPECT_THAT(terminal.lines(), Contains("cnn: resuming from out"));
  EXPECT_THAT(terminal.lines(), Contains("  and 48 more"));
  EXPECT_EQ(terminal.lines().back(), "  and 39 more");
  progress->on_run_end(run, finished());
  EXPECT_THAT(terminal.lines(), Contains(StartsWith("mlp: 2 trials")).Times(1));
  EXPECT_EQ(terminal.lines().back(), "  and 33 more");
}

TEST_F(TerminalProgress, NeutralisesUsersText) {
  const std::string odd = "\x1b[9J\a\r";
  FakeRun other(odd);
  Progress now = after(1);
  now.best = {.name = odd, .config = {{"lr", odd}}, .last_result = {{"loss", odd}}, .error = odd};
  now.running = {*now.best};
  const auto progress = terminal_progress({.stream = terminal.stream(), .metrics = {odd}});
  progress->on_run_start(other);
  progress->on_progress(other, now);
  progress->on_warning(other, odd);
  progress->on_trial_error(other, *now.best);
  progress->on_run_end(other, now);
  EXPECT_THAT(terminal.bytes(), Not(HasSubstr("\x1b[9J")));
  EXPECT_THAT(terminal.lines(), Contains(R"(\x1b[9J\x07\x0d: warning: \x1b[9J\x07\x0d)"));
}

TEST_F(TerminalProgress, CountsAFloodOfFailures) {
  const auto progress = started();
  const auto fail = [&](int times) {
    for (int i = 0; i < times; ++i) {
      progress->on_trial_error(run, {.name = "u", .error = "boom"});
      terminal.lines();
    }
  };
  progress->on_progress(run, after(0));
  fail(100);
  progress->on_progress(run, after(10));
  fail(11);
  progress->on_run_end(run, finished());
  EXPECT_THAT(terminal.lines(), Contains(HasSubstr("boom")).Times(20));
  EXPECT_THAT(terminal.lines(), Contains("mlp: 90 more failures not shown"));
  EXPECT_THAT(terminal.lines(), Contains("mlp: 1 more failure not shown"));
}

TEST_F(TerminalProgress, HonoursNoColor) {
  const auto has_colour = testing::ContainsRegex("\x1b\\[[0-9]*m");
  no_color.set("1");
  started()->on_progress(run, after(1, 1));
  EXPECT_THAT(terminal.bytes(), Not(has_colour));
  EXPECT_THAT(terminal.lines(), Contains(StartsWith("  trial")));
  no_color.set("");
  started();
  EXPECT_THAT(terminal.bytes(), has_colour);
}

TEST_F(TerminalProgress, WritesPlainLinesToADumbTerminal) {
  term.set("dumb");
  const auto progress = started();
  progress->on_progress(run, after(0));
  progress->on_progress(run, after(10));
  EXPECT_EQ(terminal.bytes(),
            "mlp: starting in out\r\nmlp: 2 trials in 10s; best loss 0.25, trial t: lr=0.5\r\n");
}

TEST_F(TerminalProgress, WritesPlainLinesToAFileAtTheInterval) {
  const test::ScratchDir dir;
  std::FILE* file = std::fopen((dir.path() / "log").c_str(), "w");
  ASSERT_NE(file, nullptr);
  const auto progress = terminal_progress({.stream = file, .plain_interval_seconds = 4});
  progress->on_run_start(run);
  for (int second = 20; second < 30; ++second) {
    progress->on_progress(run, after(second, 1));
  }
  progress->on_run_end(run, finished());
  std::string text;
  std::getline(std::ifstream(dir.path() / "log"), text, '\0');
  std::fclose(file);
  EXPECT_EQ(text,
            "mlp: starting in out\n"
            "mlp: 2 trials in 24s; 1 running; best loss 0.25, trial t: lr=0.5\n"
            "mlp: 2 trials in 28s; 1 running; best loss 0.25, trial t: lr=0.5\n"
            "mlp: 2 trials in 0s; finished\n"
            "  stored in out\n");
}

TEST_F(TerminalProgress, SaysWhatAnEndingRunWaitsForAndAgainWhenThatChanges) {
  const test::ScratchDir dir;
  std::FILE* file = std::fopen((dir.path() / "log").c_str(), "w");
  ASSERT_NE(file, nullptr);
  const auto progress = terminal_progress({.stream = file, .plain_interval_seconds = 1000});
  for (const auto& [second, running] : {std::pair(1, 10U), {2, 2U}, {12, 1U}, {30, 1U}}) {
    Progress now = after(second, running);
    now.stopping = EndReason::TimeBudget;
    now.grace_seconds = running == 1 ? std::optional(90.0) : std::nullopt;
    progress->on_progress(run, now);
  }
  std::string text;
  std::getline(std::ifstream(dir.path() / "log"), text, '\0');
  std::fclose(file);
  const std::string start = "mlp: the time budget is spent; waiting for ";
  const std::string end = ". Ctrl-C (kill -INT " + std::to_string(getpid()) + ") leaves at once\n";
  EXPECT_EQ(text,
            start + "trials t, t, t, t, t, t, t, t and 2 more to stop" + end + start +
                "trial t to stop. One that is still in its step 1m30s after the budget is killed" +
                end);
}

TEST_F(TerminalProgress, RefusesABadInterval) {
  EXPECT_THROW(terminal_progress({.plain_interval_seconds = -1}), InputError);
  EXPECT_THROW(terminal_progress({.plain_interval_seconds = std::nan("")}), InputError);
}

}  // namespace
}  // namespace rung
