// What lies between an environment and a network: filters on the way in, exploration on the way
// out.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "rl/sampling/exploration.hpp"
#include "rl/sampling/filters.hpp"

namespace rung::rl::detail {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

std::vector<float> through(const Affine& affine, std::vector<float> rows) {
  transform(affine, rows, rows);
  return rows;
}

TEST(Filters, StandardiseObservationsAndLeaveAConstantOneAtZero) {
  ObservationFilter filter(unbounded(2), {.standardises = true, .observation_clip = 5});
  std::vector<float> rows{2, 7, 4, 7, 6, 7};
  filter.take(rows, rows);
  EXPECT_THAT(rows, ElementsAre(-1, 0, 0, 0, 1, 0));
  EXPECT_THAT(through(filter.affine(), {100, 7}), ElementsAre(5, 0));
}

TEST(Filters, MapOnlyBoundedRanges) {
  const Box space = box({2, -no_limit}, {6, no_limit});
  EXPECT_THAT(through(ObservationFilter(space, {.normalises_ranges = true}).affine(), {5, 30}),
              ElementsAre(0.5, 30));
  const ActionSpace actions{.range = space};
  EXPECT_THAT(through(action_affine(actions, {}), {0.5, 30, -3, 0}), ElementsAre(5, 30, 2, 0));
  EXPECT_THAT(through(action_affine(actions, {.scales_actions = false}), {9, 9}),
              ElementsAre(9, 9));
  EXPECT_THAT(
      through(action_affine(actions, {.scales_actions = false, .clips_actions = true}), {9, 9}),
      ElementsAre(6, 9));
}

TEST(Filters, ClipAndScaleRewards) {
  const auto filtered = [](const FilterSettings& settings) {
    RewardFilter filter(settings, 0.5);
    double discounted_sum = 0;
    std::vector<float> rewards{-4, 0, 4};
    for (float& reward : rewards) {
      reward = filter.take(reward, discounted_sum);
    }
    return rewards;
  };
  EXPECT_THAT(filtered({.keeps_only_sign = true}), ElementsAre(-1, 0, 1));
  EXPECT_THAT(filtered({.reward_clip = 3}), ElementsAre(-3, 0, 3));
  EXPECT_THAT(filtered({.reward_scale = RewardScale::Rewards}), ElementsAre(-4, 0, 1));
  // The discounted sums are -4, -2 and 3.
  EXPECT_THAT(filtered({.reward_scale = RewardScale::Returns}).back(),
              FloatEq(4 / std::sqrt(13.0F)));
}

TEST(Exploring, PicksEachChoiceAsOftenAsItShould) {
  const auto share_of_worse = [](const Exploration& exploration) {
    Random random(3);
    const std::vector outputs{std::log(9.0F), 0.0F};
    float action = 0;
    double sum = 0;
    for (int i = 0; i < 10'000; ++i) {
      choose_action(Distribution({.outputs = 2, .head = Head::QValues}), exploration, outputs,
                    {&action, 1}, random);
      sum += action;
    }
    return sum / 10'000;
  };
  EXPECT_EQ(share_of_worse({}), 0);
  EXPECT_NEAR(share_of_worse({.epsilon = 0.4}), 0.2, 0.015);
  EXPECT_NEAR(share_of_worse({.samples = true}), 0.1, 0.015);
  EXPECT_NEAR(share_of_worse({.samples = true, .temperature = 2}), 0.25, 0.015);
}

TEST(Exploring, GivesTheLogDensityOfItsGaussianDraw) {
  Random random(3);
  const std::vector outputs{1.0F, std::numbers::ln2_v<float>};
  float action = 0;
  const float log_prob = choose_action(Distribution({.outputs = 2, .head = Head::Gaussian}),
                                       {.samples = true}, outputs, {&action, 1}, random);
  EXPECT_NE(action, 1);
  EXPECT_NEAR(std::exp(log_prob),
              std::exp(-(action - 1) * (action - 1) / 8) / std::sqrt(8 * std::numbers::pi), 1e-6);
  choose_action(Distribution({.outputs = 2, .head = Head::Gaussian}), {}, outputs, {&action, 1},
                random);
  EXPECT_EQ(action, 1);
}

}  // namespace
}  // namespace rung::rl::detail
