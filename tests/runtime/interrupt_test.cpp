#include "rung/interrupt.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <latch>
#include <stop_token>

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
int interrupt_three_guards_in_turn() {
  for (const int signal : {SIGINT, SIGTERM, SIGINT}) {
    const InterruptGuard guard;
    if (guard.token().stop_requested()) {
      return 1;
    }
    signal_and_await_stop(guard, signal);
  }
  return 0;
}

TEST_F(InterruptGuardDeathTest, TheFirstSignalRequestsAStop) {
  EXPECT_EXIT(_exit(interrupt_three_guards_in_turn()), ExitedWithCode(0), "^$");
}

int interrupt_twice(int first, int second) {
  const InterruptGuard guard;
  signal_and_await_stop(guard, first);
  std::fputs("still alive", stderr);
  return std::raise(second);
}

TEST_F(InterruptGuardDeathTest, TheSecondSignalEndsTheProcess) {
  EXPECT_EXIT(_exit(interrupt_twice(SIGINT, SIGINT)), ExitedWithCode(130), "still alive");
  EXPECT_EXIT(_exit(interrupt_twice(SIGINT, SIGTERM)), ExitedWithCode(130), "still alive");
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
  std::signal(SIGTERM, SIG_DFL);
  {
    const InterruptGuard guard;
  }
  return std::raise(signal);
}

TEST_F(InterruptGuardDeathTest, PutsTheEarlierHandlersBack) {
  EXPECT_EXIT(_exit(signal_after_a_guard(SIGINT)), ExitedWithCode(7), "");
  EXPECT_EXIT(_exit(signal_after_a_guard(SIGTERM)), testing::KilledBySignal(SIGTERM), "");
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
