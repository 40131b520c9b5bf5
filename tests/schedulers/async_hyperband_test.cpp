#include "rung/schedulers/async_hyperband.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <map>

#include "schedulers/driver.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

using enum Decision;
using test::Driver;

/// When a trial that always scores `score` is stopped.
int lifetime(Driver& driver, TrialId trial, double score) {
  int time = 1;
  while (driver.report(trial, time, score) == Continue) {
    ++time;
  }
  return time;
}

TEST(AsyncHyperBand, HasRaysDefaults) {
  EXPECT_EQ(AsyncHyperBand().settings(), (Value{{"time_attr", "training_iteration"},
                                                {"max_t", 100},
                                                {"grace_period", 1},
                                                {"reduction_factor", 4},
                                                {"brackets", 1},
                                                {"stop_last_trials", true},
                                                {"objective", nullptr}}));
}

TEST(AsyncHyperBand, StopsAScoreBelowTheInterpolatedCutoff) {
  const auto judge = [](double score) {
    Driver driver{AsyncHyperBand()};
    driver.report(0, 1, 0);
    driver.report(1, 1, 4);
    return driver.report(2, 1, score);
  };
  EXPECT_EQ(judge(3), Continue);
  EXPECT_EQ(judge(2.99), Stop);
}

TEST(AsyncHyperBand, JudgesFromTheGracePeriodAndStopsAtTheEnd) {
  Driver driver(AsyncHyperBand({.max_t = 20, .grace_period = 3}));
  EXPECT_EQ(lifetime(driver, 0, 1), 20);
  EXPECT_EQ(lifetime(driver, 1, 0), 3);
}

TEST(AsyncHyperBand, KeepsARungThatSitsOnTheEnd) {
  Driver driver(AsyncHyperBand(
      {.max_t = 243, .grace_period = 1, .reduction_factor = 3, .stop_last_trials = false}));
  EXPECT_EQ(driver.report(0, 243, 1), Continue);
  driver.report(1, 81, 0);
  EXPECT_EQ(driver.report(1, 243, 0), Stop);
}

TEST(AsyncHyperBand, NanNeverPassesARungOrStopsAGoodTrial) {
  Driver driver{AsyncHyperBand()};
  EXPECT_EQ(lifetime(driver, 0, NAN), 1);
  EXPECT_EQ(lifetime(driver, 1, 1), 100);
  EXPECT_EQ(lifetime(driver, 2, NAN), 1);
  EXPECT_EQ(lifetime(driver, 3, 2), 100);
  EXPECT_EQ(lifetime(driver, 4, 0), 1);
}

TEST(AsyncHyperBand, AnInfiniteLossSpoilsNoCutoff) {
  Driver driver(AsyncHyperBand({.reduction_factor = 2}), minimize("score"));
  driver.report(0, 1, INFINITY);
  EXPECT_EQ(driver.report(1, 1, 2), Continue);
  EXPECT_EQ(driver.report(2, 1, 1), Continue);
  EXPECT_EQ(driver.report(3, 1, 3), Stop);
}

TEST(AsyncHyperBand, PassesOverAReportWithoutTheMetricOrTheTime) {
  Driver driver{AsyncHyperBand()};
  driver.report(0, 1, 1);
  EXPECT_EQ(driver.report(1, {{"training_iteration", 500}}), Continue);
  EXPECT_EQ(driver.report(1, {{"training_iteration", 1}, {"score", "text"}}), Continue);
  EXPECT_EQ(driver.report(1, {{"score", 0}}), Continue);
  EXPECT_EQ(driver.report(1, NAN, 0), Continue);
  EXPECT_EQ(driver.report(1, 2, 0), Stop) << "the first rung is still to be passed";
}

TEST(AsyncHyperBand, ARetryIsNotJudgedTwiceAtARung) {
  Driver driver{AsyncHyperBand()};
  driver.report(0, 1, 0);
  driver.report(1, 1, 9);
  driver.fail(0, true);
  driver.add(0);
  EXPECT_EQ(driver.report(0, 1, 0), Continue);
}

TEST(AsyncHyperBand, DrawsBracketsFromTheSeedWithRaysWeights) {
  // A NaN is stopped at the first rung of its bracket, which gives the bracket away.
  const auto first_rungs = [](std::uint64_t seed) {
    Driver driver(AsyncHyperBand({.reduction_factor = 2, .brackets = 3}), maximize("score"), seed);
    std::map<int, int> counts;
    for (TrialId trial = 0; trial < 2000; ++trial) {
      ++counts[lifetime(driver, trial, NAN)];
    }
    return counts;
  };
  const std::map<int, int> counts = first_rungs(1);
  EXPECT_NEAR(counts.at(1), 2000 * 0.665, 70);
  EXPECT_NEAR(counts.at(2), 2000 * 0.245, 70);
  EXPECT_NEAR(counts.at(4), 2000 * 0.090, 50);
  EXPECT_EQ(first_rungs(1), counts);
  EXPECT_NE(first_rungs(2), counts);
}

TEST(AsyncHyperBand, ItsOwnObjectiveComesFirst) {
  Driver driver(AsyncHyperBand({.objective = minimize("score")}), maximize("score"));
  driver.report(0, 1, 1);
  EXPECT_EQ(driver.report(1, 1, 2), Stop);
  EXPECT_REFUSED("AsyncHyperBand needs an objective", Driver(AsyncHyperBand(), {}));
}

TEST(AsyncHyperBand, RefusesBadOptions) {
  EXPECT_REFUSED("AsyncHyperBand: grace_period is 0.0; it must be above 0",
                 AsyncHyperBand({.grace_period = 0}));
  EXPECT_REFUSED("grace_period is NaN", AsyncHyperBand({.grace_period = NAN}));
  EXPECT_REFUSED("max_t is 2.0", AsyncHyperBand({.max_t = 2, .grace_period = 3}));
  EXPECT_REFUSED("max_t is Infinity", AsyncHyperBand({.max_t = INFINITY}));
  EXPECT_REFUSED("reduction_factor is 1.0", AsyncHyperBand({.reduction_factor = 1}));
  EXPECT_REFUSED("at most 1000 rungs", AsyncHyperBand({.reduction_factor = 1.000001}));
  EXPECT_REFUSED("brackets is 0", AsyncHyperBand({.brackets = 0}));
}

}  // namespace
}  // namespace rung
