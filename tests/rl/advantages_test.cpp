#include <gmock/gmock.h>

#include "rl/sampling/rollout.hpp"

namespace rung::rl::detail {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

Rollout three_steps(bool is_terminal) {
  Rollout rollout;
  rollout.rewards = {1, 0, 2};
  rollout.values = {0.5, 1, 3};
  rollout.ends = {3};
  rollout.is_terminal = {is_terminal};
  rollout.next_values = {10};
  return rollout;
}

TEST(Advantages, FollowGaeToATerminalState) {
  Rollout rollout = three_steps(true);
  estimate_advantages(rollout, 0.9, 0.5);
  // The errors are 1.4, 1.7 and -1. Each advantage adds 0.45 of the next.
  EXPECT_THAT(rollout.advantages, Pointwise(FloatNear(1e-6F), {1.9625, 1.25, -1.0}));
  EXPECT_THAT(rollout.value_targets, Pointwise(FloatNear(1e-6F), {2.4625, 2.25, 2.0}));
}

TEST(Advantages, BootstrapATrajectoryThatWasCutOff) {
  Rollout rollout = three_steps(false);
  estimate_advantages(rollout, 0.9, 0.5);
  // The last error is now 2 + 0.9 * 10 - 3.
  EXPECT_THAT(rollout.advantages, Pointwise(FloatNear(1e-6F), {3.785, 5.3, 8.0}));
}

TEST(Advantages, RangeFromOneStepErrorsToPlainReturns) {
  Rollout rollout = three_steps(true);
  estimate_advantages(rollout, 0.9, 0);
  EXPECT_THAT(rollout.advantages, Pointwise(FloatNear(1e-6F), {1.4, 1.7, -1.0}));
  estimate_advantages(rollout, 0.9, 1);
  EXPECT_THAT(rollout.value_targets, Pointwise(FloatNear(1e-6F), {2.62, 1.8, 2.0}));
}

TEST(Advantages, StayInsideTheirTrajectory) {
  Rollout rollout = three_steps(true);
  rollout.ends = {1, 3};
  rollout.is_terminal = {false, true};
  rollout.next_values = {4, 10};
  estimate_advantages(rollout, 0.5, 1);
  EXPECT_THAT(rollout.value_targets, ElementsAre(3, 1, 2));
}

TEST(Advantages, AreStandardisedWithoutDividingByZero) {
  std::vector<float> varied{1, 1, 5, 5};
  standardise(varied);
  EXPECT_THAT(varied, ElementsAre(-1, -1, 1, 1));
  std::vector<float> equal{3, 3};
  standardise(equal);
  EXPECT_THAT(equal, ElementsAre(0, 0));
}

TEST(Advantages, ExplainedVarianceIgnoresAnOffset) {
  Rollout rollout = three_steps(true);
  rollout.value_targets = {0, 2, 4};
  rollout.values = {7, 8, 9};
  EXPECT_NEAR(explained_variance(rollout), 0.75, 1e-9);
}

}  // namespace
}  // namespace rung::rl::detail
