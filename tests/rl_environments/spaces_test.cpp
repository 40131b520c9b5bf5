#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "rung/rl/environment.hpp"
#include "support/refusal.hpp"

namespace rung::rl {
namespace {

constexpr float no_bound = std::numeric_limits<float>::infinity();

TEST(Spaces, KeepTheirBounds) {
  EXPECT_EQ(box({-1, 2, 0}, {1, 2, no_bound}), (Box{{-1, 2, 0}, {1, 2, no_bound}}));
  EXPECT_EQ(unbounded(2), (Box{{-no_bound, -no_bound}, {no_bound, no_bound}}));
  EXPECT_EQ(continuous({-1, 0}, {1, 3}), (ActionSpace{.range = {{-1, 0}, {1, 3}}}));
  EXPECT_EQ(discrete(1), ActionSpace{.choices = 1});
}

TEST(Spaces, CountTheNumbersInAnAction) {
  EXPECT_EQ(discrete(5).size(), 1);
  EXPECT_EQ(continuous({-1, 0}, {1, 3}).size(), 2);
}

TEST(Spaces, RefuseBadBoundsWithTheCause) {
  EXPECT_REFUSED("box: low has 2 bounds and high has 1", box({0, 0}, {1}));
  EXPECT_REFUSED("low must not be above high", box({0, 2}, {1, 1}));
  EXPECT_REFUSED("dimension 1 runs from 2", box({0, 2}, {1, 1}));
  EXPECT_REFUSED("from NaN", box({std::nanf("")}, {1}));
  EXPECT_REFUSED("to NaN; for no bound, use an infinity", continuous({0}, {std::nanf("")}));
}

TEST(Spaces, RefuseToBeEmpty) {
  EXPECT_REFUSED("continuous: there are no dimensions", continuous({}, {}));
  EXPECT_REFUSED("unbounded: there are no dimensions", unbounded(0));
  EXPECT_REFUSED("choices is 0; it must be at least 1", discrete(0));
  EXPECT_REFUSED("choices is -2", discrete(-2));
}

}  // namespace
}  // namespace rung::rl
