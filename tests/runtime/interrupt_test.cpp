#include "rung/interrupt.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <stop_token>

#include "output/terminal/signal_tally.hpp"
#include "rung/error.hpp"

namespace rung {
namespace {

using testing::ExitedWithCode;

/// Each body runs in a child process, and its return value is the exit status.
class InterruptGuardDeathTest : public testing::Test {
 protected:
  InterruptGuardDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

void signal_and_await_stop(const InterruptGuard& guard, int signal) {
  std::latch stopped(1);
  const std::stop_callback on_stop(guard.token(), [&stopped] { stopped.count_down(); });
  kill(getpid(), signal);
  stopped.wait();
}

/// Also shows that one guard's signal does not count against the next.
int interrupt_guards_in_turn() {
  std::signal(SIGHUP, SIG_DFL);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGINT}) {
    const InterruptGuard guard;
    if (guard.token().stop_requested()) {
      return 1;
    }
    signal_and_await_stop(guard, signal);
  }
  return 0;
}

TEST_F(InterruptGuardDeathTest, TheFirstSignalRequestsAStop) {
  EXPECT_EXIT(_exit(interrupt_guards_in_turn()), ExitedWithCode(0), "^$");
}

int interrupt_twice(int first, int second) {
  std::signal(SIGHUP, SIG_DFL);
  const InterruptGuard guard;
  signal_and_await_stop(guard, first);
  std::fputs("still alive", stderr);
  return std::raise(second);
}

TEST_F(InterruptGuardDeathTest, TheSecondSignalEndsTheProcess) {
  EXPECT_EXIT(_exit(interrupt_twice(SIGINT, SIGINT)), ExitedWithCode(130), "still alive");
  EXPECT_EXIT(_exit(interrupt_twice(SIGINT, SIGTERM)), ExitedWithCode(130), "still alive");
}

TEST_F(InterruptGuardDeathTest, AHangUpIsNeverTheSecondSignal) {
  EXPECT_EXIT(_exit(interrupt_twice(SIGHUP, SIGHUP)), ExitedWithCode(0), "");
  EXPECT_EXIT(_exit(interrupt_twice(SIGINT, SIGHUP)), ExitedWithCode(0), "");
  EXPECT_EXIT(_exit(interrupt_twice(SIGHUP, SIGTERM)), ExitedWithCode(0), "");
  EXPECT_EXIT(_exit(interrupt_twice(SIGHUP, SIGINT)), ExitedWithCode(130), "still alive");
}

TEST(SignalTally, TakesOnlyAPromptRepeatByTheGroupsLeaderForAnEcho) {
  const auto leaves_on = [](const detail::HeardSignal& second) {
    detail::SignalTally tally;
    EXPECT_FALSE(tally.count({SIGTERM, true, 5}));
    return tally.count(second);
  };
  EXPECT_FALSE(leaves_on({SIGTERM, true, 5.01}));
  EXPECT_TRUE(leaves_on({SIGTERM, true, 5.2}));
  EXPECT_TRUE(leaves_on({SIGTERM, false, 5.01}));
  EXPECT_TRUE(leaves_on({SIGINT, true, 5.01}));
}

TEST(SignalTally, TakesACtrlCAndTheLeadersCopyOfItForOne) {
  for (const bool is_leader_first : {false, true}) {
    detail::SignalTally tally;
    EXPECT_FALSE(tally.count({SIGINT, is_leader_first, 5}));
    EXPECT_FALSE(tally.count({SIGINT, !is_leader_first, 5.01}));
    EXPECT_TRUE(tally.count({SIGINT, false, 6}));
  }
}

int keep_the_hosts_choice(int signal) {
  void (*const own)(int) = [](int /*signal*/) {};
  for (const auto choice : {SIG_IGN, own}) {
    std::signal(signal, choice);
    const InterruptGuard guard;
    if (std::signal(signal, choice) != choice) {
      return 1;
    }
  }
  return 0;
}

TEST_F(InterruptGuardDeathTest, LeavesAHangUpOrAClosedPipeToAHostThatIgnoresOrHandlesIt) {
  EXPECT_EXIT(_exit(keep_the_hosts_choice(SIGHUP)), ExitedWithCode(0), "");
  EXPECT_EXIT(_exit(keep_the_hosts_choice(SIGPIPE)), ExitedWithCode(0), "");
}

int meet_a_closed_pipe() {
  std::signal(SIGPIPE, SIG_DFL);
  const InterruptGuard guard;
  std::raise(SIGPIPE);
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  const int child = std::system("kill -PIPE $$");
  return WIFSIGNALED(child) && !guard.token().stop_requested() ? 0 : 1;
}

TEST_F(InterruptGuardDeathTest, AClosedPipeEndsOnlyTheProgramsThatTheHostStarts) {
  EXPECT_EXIT(_exit(meet_a_closed_pipe()), ExitedWithCode(0), "");
}

int interrupt_while_a_callback_hangs() {
  const InterruptGuard guard;
  std::latch entered(1);
  const std::stop_callback hang(guard.token(), [&entered] {
    entered.count_down();
    std::latch(1).wait();
  });
  std::raise(SIGTERM);
  entered.wait();
  return std::raise(SIGTERM);
}

TEST_F(InterruptGuardDeathTest, TheSecondSignalWorksEvenIfStoppingHangs) {
  EXPECT_EXIT(_exit(interrupt_while_a_callback_hangs()), ExitedWithCode(130), "");
}

int signal_after_a_guard(int signal) {
  std::signal(SIGINT, [](int /*signal*/) { _exit(7); });
  for (const int other : {SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(other, SIG_DFL);
  }
  {
    const InterruptGuard guard;
  }
  return std::raise(signal);
}

TEST_F(InterruptGuardDeathTest, PutsTheEarlierHandlersBack) {
  EXPECT_EXIT(_exit(signal_after_a_guard(SIGINT)), ExitedWithCode(7), "");
  for (const int signal : {SIGTERM, SIGHUP, SIGPIPE}) {
    EXPECT_EXIT(_exit(signal_after_a_guard(signal)), testing::KilledBySignal(signal), "");
  }
}

TEST(InterruptGuard, RefusesASecondAndRequestsNoStopByItself) {
  std::stop_token token;
  {
    const InterruptGuard guard;
    token = guard.token();
    EXPECT_THROW(InterruptGuard(), Error);
    EXPECT_THROW(InterruptGuard(), Error);
  }
  EXPECT_FALSE(token.stop_requested());
  EXPECT_NO_THROW(InterruptGuard());
}

}  // namespace
}  // namespace rung
