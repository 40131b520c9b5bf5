#include "storage/remote/turns.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "support/captured_process.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

using detail::Remote;
using detail::Turns;
using testing::IsEmpty;

class Turn : public testing::Test {
 protected:
  Turns driver(double lease_seconds = 3600) const {
    return Turns(detail::open_folder(marks_.path()), lease_seconds);
  }
  detail::FileNames marks() const { return detail::files_in(marks_.path()); }

  QuickDir marks_;
};

TEST_F(Turn, IsHadByOneDriverAtATimeAndByEachInTheEnd) {
  std::atomic<int> inside = 0;
  std::atomic<int> had = 0;
  std::vector<std::jthread> drivers;
  drivers.reserve(4);
  for (int i = 0; i < 4; ++i) {
    drivers.emplace_back([&] {
      Turns turns = driver();
      for (int round = 0; round < 10; ++round) {
        turns.take({}, false, [&](const Remote::Limits& /*limits*/) {
          EXPECT_EQ(++inside, 1);
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
          --inside;
          ++had;
        });
      }
    });
  }
  drivers.clear();
  EXPECT_EQ(had, 40);
  EXPECT_THAT(marks(), IsEmpty());
}

TEST_F(Turn, IsWaitedForWhileAnotherMachinesLeaseLasts) {
  marks_.write("flag.1.0.far-1-1.1", "");
  const std::stop_source stop;
  const std::jthread impatient([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    stop.request_stop();
  });
  EXPECT_STORAGE_ERROR("stopped", driver().take(stop.get_token(), false,
                                                [](const auto& /*limits*/) { ADD_FAILURE(); }));
  EXPECT_THAT(marks(), testing::Contains("flag.1.0.far-1-1.1"));
}

TEST_F(Turn, IsNotWaitedForLongInAHurry) {
  marks_.write("flag.1.0.far-1-1.1", "");
  Turns turns = driver();
  turns.patience_seconds = 0.1;
  EXPECT_STORAGE_ERROR("stopped",
                       turns.take({}, true, [](const auto& /*limits*/) { ADD_FAILURE(); }));
}

TEST_F(Turn, IsTakenFromADriverThatHasGoneSilent) {
  marks_.write("flag.1.0.far-1-1.1", "");
  bool has_worked = false;
  driver(0.2).take({}, true, [&](const auto& /*limits*/) { has_worked = true; });
  EXPECT_TRUE(has_worked);
  EXPECT_THAT(marks(), IsEmpty());
}

TEST_F(Turn, IsRenewedWhileItLastsAndEndsOnceItHasBeenTakenAway) {
  driver(0.3).take({}, false, [&](const Remote::Limits& limits) {
    ASSERT_TRUE(comes_true([&] { return marks().size() > 8; }));
    EXPECT_NO_THROW(limits.check());
    detail::open_folder(marks_.path())->remove(marks());
    ASSERT_TRUE(comes_true([&] { return limits.stop.stop_requested(); }));
    EXPECT_STORAGE_ERROR("took its turn", limits.confirm());
  });
}

TEST_F(Turn, TellsWhetherAnotherDriverHasWrittenSinceTheLast) {
  Turns first = driver();
  Turns second = driver();
  const auto was_last = [](Turns& turns, bool is_last_turn = false) {
    bool answer = false;
    turns.take({}, is_last_turn, [&](const auto& /*limits*/) {
      answer = turns.is_last_to_sign();
      if (!answer) {
        turns.sign();
      }
    });
    return answer;
  };
  EXPECT_FALSE(was_last(first));
  EXPECT_TRUE(was_last(first));
  EXPECT_FALSE(was_last(second, true));
  EXPECT_FALSE(was_last(first, true));
  EXPECT_THAT(marks(), IsEmpty());
}

}  // namespace
}  // namespace rung::test
