// Networks without hidden layers that see only zeros give their biases, so that each loss and its
// gradient can be worked out by hand.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "rl/eigen/eigen_learner.hpp"

namespace rung::rl::detail {
namespace {

using Numbers = std::vector<float>;
using Surrogate = PolicyLoss::Surrogate;

auto nearly(const Numbers& expected) {
  return testing::Pointwise(testing::FloatNear(1e-5F), expected);
}

class Losses : public testing::TestWithParam<const Kernels*> {
 protected:
  void start(Head head, const Numbers& outputs, float value, const OptimizerRule& rule = {}) {
    learner_ = make_eigen_learner(
        {.network = {.inputs = 1, .outputs = 2, .head = head}, .optimizer = rule}, *GetParam());
    learner_->set_weights(Numbers{0, 0, outputs[0], outputs[1], 0, value});
  }

  /// The policy is now (3/4, 1/4), and was (1/2, 1/2): the ratios are 3/2 and 1/2.
  LossReport differentiate_choices(const PolicyLoss& loss, const Numbers& advantages,
                                   const OptimizerRule& rule = {}) {
    start(Head::Categorical, {std::log(3.0F), 0}, 1, rule);
    return differentiate(loss, {.observations = zeros_,
                                .actions = Numbers{0, 1},
                                .old_outputs = Numbers{0, 0, 0, 0},
                                .old_log_probs = Numbers(2, -std::numbers::ln2_v<float>),
                                .advantages = advantages,
                                .value_targets = Numbers{0, 5}});
  }

  LossReport differentiate(const PolicyLoss& loss, const PolicyBatch& batch) {
    learner_->load(batch);
    learner_->differentiate(loss, 0, batch.rows());
    return learner_->take_report();
  }

  /// Those of the two outputs, and of the value.
  static Numbers biases(const Numbers& all) { return {all[2], all[3], all[5]}; }
  Numbers gradients() const { return biases(learner_->gradients()); }

  /// The value's bias, which starts at 1, after two updates with a gradient of -3.
  float after_two_updates(const OptimizerRule& rule) {
    differentiate_choices({.value_coeff = 1}, {0, 0}, rule);
    learner_->descend(0.1);
    learner_->descend(0.1);
    return learner_->weights()[5];
  }

  Numbers zeros_{0, 0};
  std::unique_ptr<Learner> learner_;
};

TEST_P(Losses, PpoClipsOnlyWhatWouldGain) {
  const PolicyLoss loss{.surrogate = Surrogate::ClippedRatio, .clip = 0.2F};
  // min(3, 2.4) and min(-0.5, -0.8)
  EXPECT_NEAR(differentiate_choices(loss, {2, -1}).policy, -0.8, 1e-5);
  EXPECT_THAT(gradients(), nearly({0, 0, 0}));
  // min(-3, -2.4) and min(0.5, 0.8); the first logit's gradient is (3 / 4 + 0.5 * 3 / 4) / 2.
  EXPECT_NEAR(differentiate_choices(loss, {-2, 1}).policy, 1.25, 1e-5);
  EXPECT_THAT(gradients(), nearly({0.5625, -0.5625, 0}));
}

TEST_P(Losses, TheValueErrorIsCapped) {
  // The squared errors are 1 and 16.
  const LossReport report = differentiate_choices({.value_coeff = 0.5, .value_clip = 10}, {0, 0});
  EXPECT_NEAR(report.value, 5.5, 1e-5);
  EXPECT_NEAR(report.total, 2.75, 1e-5);
  EXPECT_THAT(gradients(), nearly({0, 0, 0.5}));
}

TEST_P(Losses, EntropyIsABonusAndKlAPenalty) {
  const LossReport bonus = differentiate_choices({.entropy_coeff = 1}, {0, 0});
  EXPECT_NEAR(bonus.entropy, 0.562335, 1e-5);
  EXPECT_NEAR(bonus.total, -0.562335, 1e-5);
  // 3/16 ln 3
  EXPECT_THAT(gradients(), nearly({0.205990F, -0.205990F, 0}));

  const LossReport penalty = differentiate_choices({.kl_coeff = 2}, {0, 0});
  // (ln(2/3) + ln 2) / 2, where new against old would be 0.1308.
  EXPECT_NEAR(penalty.kl, 0.143841, 1e-5);
  EXPECT_NEAR(penalty.total, 0.287682, 1e-5);
  EXPECT_THAT(gradients(), nearly({0.5, -0.5, 0}));
}

TEST_P(Losses, Ba3cWeighsByACappedRatioThatCarriesNoGradient) {
  // The returns less the value are -1 and 4, and the weights 1.2 and 0.5.
  const PolicyLoss loss{.surrogate = Surrogate::WeightedLogProb, .clip = 1.2F};
  // -(-1.2 ln(3/4) + 2 ln(1/4)) / 2
  EXPECT_NEAR(differentiate_choices(loss, {0, 0}).policy, 1.213685, 1e-5);
  EXPECT_THAT(gradients(), nearly({0.9F, -0.9F, 0}));
}

TEST_P(Losses, ActorCriticSumsOverTheBatch) {
  const LossReport report =
      differentiate_choices({.value_coeff = 0.25, .is_summed = true}, {2, -1});
  // -(2 ln(3/4) - ln(1/4)) / 2
  EXPECT_NEAR(report.policy, -0.405465, 1e-5);
  EXPECT_THAT(gradients(), nearly({-1.25, 1.25, -1.5}));
}

TEST_P(Losses, AGaussianHasItsDensityEntropyAndKl) {
  // N(1, 2^2) now, N(0, 1) before, and the action 2: the ratio is exp(2 - 1/8) / 2.
  start(Head::Gaussian, {1, std::numbers::ln2_v<float>}, 0);
  const LossReport report =
      differentiate({.surrogate = Surrogate::Ratio}, {.observations = Numbers{0},
                                                      .actions = Numbers{2},
                                                      .old_outputs = zeros_,
                                                      .old_log_probs = Numbers{-2.918939F},
                                                      .advantages = Numbers{1},
                                                      .value_targets = Numbers{0}});
  EXPECT_NEAR(report.policy, -3.260410, 1e-5);
  EXPECT_NEAR(report.entropy, 2.112086, 1e-5);
  // ln 2 + (1 + 1) / 8 - 1/2
  EXPECT_NEAR(report.kl, 0.443147, 1e-5);
  // The ratio times -1/4, and times 1 - 1/4.
  EXPECT_THAT(gradients(), nearly({-0.815102F, 2.445307F, 0}));
}

TEST_P(Losses, ThePenaltyFormCutsOffEachEpisodeApart) {
  // The rows' KLs are 1/2, 0 and 0.02, so the episodes' are 1/4 and 0.02.
  start(Head::Gaussian, {0, 0}, 0);
  const Numbers none(3, 0);
  const LossReport report = differentiate({.surrogate = Surrogate::Ratio,
                                           .kl_coeff = 2,
                                           .kl_by_episode = true,
                                           .kl_cutoff = 0.05F,
                                           .kl_cutoff_coeff = 100},
                                          {.observations = none,
                                           .actions = none,
                                           .old_outputs = Numbers{1, 0, 0, 0, 0.2F, 0},
                                           .old_log_probs = none,
                                           .advantages = none,
                                           .value_targets = none,
                                           .episode_ends = std::vector<std::size_t>{2, 3}});
  EXPECT_NEAR(report.kl, 0.135, 1e-5);
  // (0.5 + 100 * 0.2^2 + 0.04) / 2
  EXPECT_NEAR(report.total, 2.27, 1e-4);
  // ((2 + 200 * 0.2) * -1/2 + 2 * -0.2) / 2
  EXPECT_NEAR(gradients()[0], -10.7, 1e-4);
}

TEST_P(Losses, DuelingQValuesHaveAWeightedHuberLoss) {
  // Q = 5 + (1, 3) - 2
  start(Head::QValues, {1, 3}, 5);
  Numbers errors(2);
  learner_->differentiate({.observations = zeros_,
                           .actions = Numbers{0, 1},
                           .targets = Numbers{3.5, 9},
                           .weights = Numbers{1, 0.25}},
                          errors);
  EXPECT_THAT(errors, nearly({0.5, -3}));
  EXPECT_NEAR(learner_->take_report().total, (0.125 + 0.25 * 2.5) / 2, 1e-6);
  EXPECT_THAT(gradients(), nearly({0.1875, -0.1875, 0.125}));
}

TEST_P(Losses, EachOptimiserTakesItsOwnSteps) {
  using enum OptimizerRule::Kind;
  EXPECT_NEAR(after_two_updates({.kind = Adam}), 1.2, 1e-4);
  EXPECT_NEAR(after_two_updates({.kind = Sgd, .beta1 = 0.5}), 1 + 0.3 + 0.45, 1e-5);
  EXPECT_NEAR(after_two_updates({.kind = Sgd, .beta1 = 0, .max_norm = 1}), 1.2, 1e-5);
  // The mean squares are 9/4 and 63/16.
  EXPECT_NEAR(after_two_updates({.kind = RmsProp, .beta2 = 0.75}), 1 + 0.2 + 0.151186, 1e-4);
}

INSTANTIATE_TEST_SUITE_P(, Losses, testing::ValuesIn(usable_kernels()),
                         [](const auto& kernels) { return std::string(kernels.param->name); });

}  // namespace
}  // namespace rung::rl::detail
