#include "rung/distribution.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/refusal.hpp"

namespace rung {
namespace {

using Numbers = std::vector<double>;

/// How often each value is drawn.
std::map<double, double> shares(const Distribution& distribution, int draws = 10'000) {
  Random random(1);
  std::map<double, double> seen;
  for (int i = 0; i < draws; ++i) {
    seen[distribution.nearest(distribution.draw(random)).as<double>()] += 1.0 / draws;
  }
  return seen;
}

Numbers values(const Distribution& distribution, int draws = 2000) {
  Numbers seen;
  for (const auto& [value, share] : shares(distribution, draws)) {
    seen.push_back(value);
  }
  return seen;
}

double share_below(const Distribution& distribution, double limit) {
  double below = 0;
  for (const auto& [value, share] : shares(distribution)) {
    below += value < limit ? share : 0;
  }
  return below;
}

TEST(Distribution, SpreadsAsItsShapeSays) {
  EXPECT_NEAR(share_below(uniform(-2, 6), 0), 0.25, 0.02);
  EXPECT_NEAR(share_below(loguniform(1e-4, 1), 1e-3), 0.25, 0.02);
  EXPECT_NEAR(share_below(randint(0, 100), 25), 0.25, 0.02);
  EXPECT_NEAR(share_below(lograndint(1, 10'000), 10), 0.25, 0.02);
  EXPECT_NEAR(share_below(randn(), 0), 0.5, 0.02);
  EXPECT_NEAR(share_below(randn(5, 2), 7), 0.8413, 0.02);
}

TEST(Distribution, PlainFormsLeaveOutTheUpperBound) {
  EXPECT_EQ(values(randint(-1, 2)), (Numbers{-1, 0, 1}));
  EXPECT_EQ(values(lograndint(1, 4)), (Numbers{1, 2, 3}));
  EXPECT_EQ(values(uniform(1, std::nextafter(1, 2))), (Numbers{1}));
  EXPECT_EQ(values(loguniform(0.1, std::nextafter(0.1, 2))), (Numbers{0.1}));
}

TEST(Distribution, QuantisedFormsReachBothBoundsWithoutNoise) {
  EXPECT_EQ(values(quniform(0.1, 0.3, 0.1)), (Numbers{0.1, 0.2, 0.3}));
  EXPECT_EQ(values(quniform(0, 3, 1)), (Numbers{0, 1, 2, 3}));
  EXPECT_EQ(values(quniform(2, 2, 0.5)), (Numbers{2}));
  EXPECT_EQ(values(qloguniform(1e-4, 3e-4, 1e-4)), (Numbers{1e-4, 2e-4, 3e-4}));
  EXPECT_EQ(values(qrandint(1, 5)), (Numbers{1, 2, 3, 4, 5}));
  EXPECT_EQ(values(qrandint(1, 4, 3)), (Numbers{3}));
  EXPECT_EQ(values(qrandint(-5, 5, 4)), (Numbers{-4, 0, 4}));
  EXPECT_EQ(values(qlograndint(1, 9, 2)), (Numbers{2, 4, 6, 8}));
}

TEST(Distribution, AnyDecimalGridIsCoveredExactly) {
  Random random(3);
  for (int round = 0; round < 200; ++round) {
    const auto step = static_cast<std::int64_t>(1 + random.below(30));
    const std::int64_t first = static_cast<std::int64_t>(random.below(200)) - 100;
    const auto last = first + static_cast<std::int64_t>(random.below(6));
    const std::string exponent = "e-" + std::to_string(random.below(9));
    const auto typed = [&](std::int64_t steps) {
      return std::stod(std::to_string(steps * step) + exponent);
    };
    Numbers expected;
    for (std::int64_t steps = first; steps <= last; ++steps) {
      expected.push_back(typed(steps));
    }
    const Distribution linear = quniform(typed(first), typed(last), typed(1));
    ASSERT_EQ(values(linear, 300), expected) << linear.to_value();
    if (first > 0) {
      ASSERT_EQ(values(qloguniform(typed(first), typed(last), typed(1)), 300), expected);
    }
  }
}

TEST(Distribution, EndsHaveHalfWeightForRealsAndFullWeightForIntegers) {
  const auto reals = shares(quniform(0, 4, 1));
  EXPECT_NEAR(reals.at(0), 0.125, 0.015);
  EXPECT_NEAR(reals.at(4), 0.125, 0.015);
  for (const auto& [value, share] : shares(qrandint(0, 8, 2))) {
    EXPECT_NEAR(share, 0.2, 0.015) << value;
  }
}

TEST(Distribution, QuantisedNormalsAreMultiplesCountedFromZero) {
  for (const double value : values(qrandn(0.1, 1, 0.25))) {
    EXPECT_EQ(std::fmod(value, 0.25), 0) << value;
  }
  EXPECT_EQ(to_string(qrandn(0, 1, 0.25).nearest(-0.01)), "0.0");
}

TEST(Distribution, NearestRoundsHalvesToEvenAndClamps) {
  EXPECT_EQ(qrandint(0, 10, 2).nearest(1), 0);
  EXPECT_EQ(qrandint(0, 10, 2).nearest(3), 4);
  EXPECT_EQ(to_string(randint(0, 10).nearest(INFINITY)), "9");
  EXPECT_EQ(to_string(uniform(0, 1).nearest(-3)), "0.0");
  EXPECT_REFUSED("is NaN", uniform(0, 1).nearest(NAN));
  EXPECT_REFUSED("is Infinity", randn().nearest(INFINITY));
}

TEST(Distribution, DescribesItselfToSearchers) {
  const Distribution integers = qlograndint(3, 17, 4);
  EXPECT_EQ(integers.shape(), Distribution::Shape::LogUniform);
  EXPECT_TRUE(integers.is_integer());
  EXPECT_EQ((Numbers{integers.low(), integers.high(), integers.step()}), (Numbers{4, 16, 4}));
  const Distribution normal = randn(2, 3);
  EXPECT_EQ((Numbers{normal.mean(), normal.standard_deviation(), normal.low(), normal.step()}),
            (Numbers{2, 3, -INFINITY, 0}));
}

TEST(Distribution, RefusesBoundsThatMakeNoSense) {
  EXPECT_REFUSED("uniform: high is 1.0; it must be above low, 1.0", uniform(1, 1));
  EXPECT_REFUSED("must be finite", uniform(0, NAN));
  EXPECT_REFUSED("high - low is Infinity", uniform(-1e308, 1e308));
  EXPECT_REFUSED("loguniform: low is 0.0; it must be above 0", loguniform(0, 1));
  EXPECT_REFUSED("lograndint: low is 0;", lograndint(0, 5));
  EXPECT_REFUSED("randint: high is 3;", randint(3, 3));
  EXPECT_REFUSED("smaller than 2^53", randint(0, INT64_MAX));
  EXPECT_REFUSED("randn: sd is 0.0", randn(0, 0));
  EXPECT_REFUSED("quniform: q is 0.0", quniform(0, 1, 0));
  EXPECT_REFUSED("quniform: high is 1.0; it must be a multiple of q, 0.3", quniform(0, 1, 0.3));
  EXPECT_REFUSED("qloguniform: low is 0.05", qloguniform(0.05, 1, 0.1));
  EXPECT_REFUSED("a multiple in range", qrandint(1, 2, 3));
}

TEST(Distribution, ReadsItsOwnForm) {
  for (const Distribution& distribution :
       {uniform(0, 1), loguniform(1, 2), randint(0, 5), lograndint(1, 5), randn(1, 2),
        quniform(0, 1, 0.5), qloguniform(1, 2, 0.5), qrandint(1, 9, 2), qlograndint(1, 9, 2),
        qrandn(0, 1, 0.5)}) {
    EXPECT_EQ(values(Distribution(distribution.to_value()), 50), values(distribution, 50));
  }
}

TEST(Distribution, FormsHaveDefaultsAndAreChecked) {
  const auto read = [](const char* name, const Value::List& arguments) {
    return to_string(Distribution(Value{{name, arguments}}).to_value());
  };
  EXPECT_EQ(read("randn", {}), R"({"randn": [0.0, 1.0]})");
  EXPECT_EQ(read("qrandint", {1, 1e3}), R"({"qrandint": [1, 1000, 1]})");
  EXPECT_REFUSED("it must be [low, high, q]", read("quniform", {0, 1}));
  EXPECT_REFUSED("2.5, not an integer", read("randint", {0, 2.5}));
  EXPECT_REFUSED("not a number", read("uniform", {0, "1"}));
  EXPECT_REFUSED("one name with its arguments", read("unifrom", {0, 1}));
}

}  // namespace
}  // namespace rung
