#include "rung/schedulers/median_stopping.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <initializer_list>

#include "schedulers/driver.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

using enum Decision;
using test::Driver;

MedianStoppingOptions by_steps(int min_samples_required) {
  return {.time_attr = "training_iteration",
          .grace_period = 1,
          .min_samples_required = min_samples_required};
}

/// The decision on a first report, after those of the peers.
Decision judge(std::initializer_list<double> peers, double score) {
  Driver driver{MedianStopping(by_steps(1))};
  for (const double peer : peers) {
    driver.report(driver.size(), 1, peer);
  }
  return driver.report(driver.size(), 1, score);
}

TEST(MedianStopping, HasRaysDefaults) {
  EXPECT_EQ(MedianStopping().settings(), (Value{{"time_attr", "time_total_s"},
                                                {"grace_period", 60},
                                                {"min_samples_required", 3},
                                                {"min_time_slice", 0},
                                                {"hard_stop", true},
                                                {"objective", nullptr}}));
}

TEST(MedianStopping, StopsAScoreBelowTheMedian) {
  EXPECT_EQ(judge({1, 2, 9}, 2), Continue);
  EXPECT_EQ(judge({1, 2, 9}, 1.9), Stop);
  EXPECT_EQ(judge({1, 2, 4, 9}, 3), Continue);
  EXPECT_EQ(judge({1, 2, 4, 9}, 2.9), Stop);
}

TEST(MedianStopping, APeerWithANanRanksWorst) {
  EXPECT_EQ(judge({NAN, 1, 3}, 1), Continue);
  EXPECT_EQ(judge({NAN, 1, 3}, 0.9), Stop);
  EXPECT_EQ(judge({NAN, 3}, -1e300), Continue);
}

TEST(MedianStopping, NanNeverWins) {
  EXPECT_EQ(judge({1}, NAN), Stop);
  EXPECT_EQ(judge({NAN}, NAN), Stop);
}

TEST(MedianStopping, JudgesThePresentNanAndForgivesAnEarlyOne) {
  Driver driver{MedianStopping(by_steps(1))};
  driver.report(0, 1, 1);
  driver.report(0, 2, 1);
  EXPECT_EQ(driver.report(1, 0, NAN), Continue);
  EXPECT_EQ(driver.report(1, 1, 5), Continue);
  EXPECT_EQ(driver.report(1, 2, NAN), Stop);
}

TEST(MedianStopping, APeerWithNoReportInTheWindowIsNoPeer) {
  Driver driver{MedianStopping(by_steps(1))};
  driver.report(0, 0.5, 9);
  driver.report(0, 5, 9);
  EXPECT_EQ(driver.report(1, 2, 1), Continue);
  EXPECT_EQ(driver.report(2, 2, 1), Continue);
  EXPECT_EQ(driver.report(3, 2, 0), Stop);
}

TEST(MedianStopping, PassesOverResultsWithoutTheMetric) {
  Driver driver{MedianStopping(by_steps(1))};
  driver.report(0, 1, 5);
  driver.complete(0, {{"training_iteration", 2}});
  EXPECT_EQ(driver.report(1, {{"training_iteration", 1}}), Continue);
  EXPECT_EQ(driver.report(1, 2, 0), Continue) << "the peer never scored at this time";
  EXPECT_EQ(driver.report(2, 1, 0), Stop);
}

TEST(MedianStopping, ACompletionCountsItsResultOnce) {
  Driver driver{MedianStopping(by_steps(1))};
  driver.report(0, 1, 0);
  driver.report(0, 2, 6);
  driver.complete(0, {{"training_iteration", 2}, {"score", 6}});
  EXPECT_EQ(driver.report(1, 2, 3), Continue);
}

TEST(MedianStopping, YieldsForLackOfPeersOnlyIfATrialWaits) {
  MedianStoppingOptions options = by_steps(3);
  options.min_time_slice = 2;
  Driver driver{MedianStopping(options)};
  EXPECT_EQ(driver.report(0, 1, 0), Continue);
  driver.add(1);
  EXPECT_EQ(driver.report(0, 2, 0), Yield);
  EXPECT_EQ(driver.report(0, 4, 0), Continue);
  EXPECT_EQ(driver.report(0, 5, 0), Yield);
}

TEST(MedianStopping, WithoutHardStopPausesATrialOnce) {
  MedianStoppingOptions options = by_steps(1);
  options.hard_stop = false;
  Driver driver{MedianStopping(options)};
  driver.report(0, 1, 5);
  driver.report(0, 2, 5);
  EXPECT_EQ(driver.report(1, 1, 0), Pause);
  EXPECT_EQ(driver.report(1, 2, 0), Continue);
}

TEST(MedianStopping, RefusesBadOptions) {
  EXPECT_REFUSED("MedianStopping: grace_period is -1.0", MedianStopping({.grace_period = -1}));
  EXPECT_REFUSED("min_samples_required is 0", MedianStopping({.min_samples_required = 0}));
  EXPECT_REFUSED("min_time_slice is NaN", MedianStopping({.min_time_slice = NAN}));
  EXPECT_REFUSED("MedianStopping needs an objective", Driver(MedianStopping(), {}));
}

}  // namespace
}  // namespace rung
