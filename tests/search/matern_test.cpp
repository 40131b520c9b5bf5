#include <gmock/gmock.h>

#include "core/searchers/box_minimiser.hpp"
#include "core/searchers/matern_process.hpp"
#include "rung/random.hpp"

namespace rung::detail {
namespace {

using Eigen::VectorXd;

/// A wave along the first of three features, with this much noise.
TrainingData wave(Eigen::Index count, double noise) {
  Random random(5);
  TrainingData data{.features = Eigen::MatrixXd(count, 3),
                    .kinds = std::vector(3, FeatureKind::Number),
                    .targets = VectorXd(count)};
  for (Eigen::Index i = 0; i < count; ++i) {
    data.features.row(i) << random.uniform(), random.uniform(), random.uniform();
    data.targets[i] = std::sin(9 * data.features(i, 0)) + noise * random.normal();
  }
  return data;
}

TEST(MaternProcess, GivesTheImprovementWorkedOutByHand) {
  // Two points too far apart to know of each other: the mean is 1, and the variance 1.
  const TrainingData data{.features = Eigen::Vector2d(0, 100),
                          .kinds = {FeatureKind::Number},
                          .targets = Eigen::Vector2d(0, 2)};
  MaternProcess process(data, Eigen::Vector2d(0, std::log(1e-12)));
  process.set_targets(data.targets);
  // At distance 1 the kernel is 0.523994, so the mean is 0.476006 and the deviation 0.851722.
  const VectorXd found = process.log_improvements(Eigen::Vector2d(1, 50));
  EXPECT_NEAR(std::exp(found[0]), 0.153511, 1e-5);
  // phi(1) - Phi(-1)
  EXPECT_NEAR(std::exp(found[1]), 0.083315, 1e-5);
}

TEST(MaternProcess, TakesAnyTwoLabelsToBeOneApart) {
  const TrainingData data{.features = Eigen::Vector2d(0, 7),
                          .kinds = {FeatureKind::Label},
                          .targets = Eigen::Vector2d(0, 2)};
  MaternProcess process(data, Eigen::Vector2d(0, std::log(1e-12)));
  process.set_targets(data.targets);
  const Eigen::ArrayXd means = process.predict(Eigen::Vector4d(0, 1, 6, 7)).means;
  EXPECT_TRUE(means.isApprox(Eigen::Array4d(0, 1, 1, 2), 1e-6)) << means;
}

TEST(MaternProcess, HasTheGradientOfItsImprovementFarIntoTheTail) {
  const TrainingData data = wave(40, 0);
  MaternProcess process(data, Eigen::Vector4d(-1, 1, 1, -14));
  process.set_targets(data.targets);
  double lowest = 0;
  for (int i = 0; i < 10; ++i) {
    const VectorXd at = Eigen::Vector3d(0.1 * i, 0.3, 0.6);
    VectorXd gradient;
    VectorXd unused;
    const double value = process.log_improvement(at, gradient);
    lowest = std::min(lowest, value);
    EXPECT_NEAR(process.log_improvements(at.transpose())[0], value, 1e-5 * std::abs(value));
    for (Eigen::Index axis = 0; axis < 3; ++axis) {
      const VectorXd step = 1e-5 * VectorXd::Unit(3, axis);
      const double slope = (process.log_improvement(at + step, unused) -
                            process.log_improvement(at - step, unused)) /
                           2e-5;
      EXPECT_NEAR(gradient[axis], slope, 1e-3 * gradient.norm());
    }
  }
  EXPECT_LT(lowest, -1000);
}

TEST(MaternProcess, FitsLengthScalesAndNoise) {
  const auto fitted = [](double noise) -> VectorXd {
    VectorXd parameters = MaternProcess::usual_parameters(std::vector(3, FeatureKind::Number));
    MaternProcess::fit(wave(70, noise), parameters, 40);
    return parameters.array().exp();
  };
  const VectorXd clean = fitted(0);
  const VectorXd noisy = fitted(0.3);
  for (const VectorXd& parameters : {clean, noisy}) {
    EXPECT_LT(5 * parameters[0], std::min(parameters[1], parameters[2]));
  }
  EXPECT_LT(clean[3], 1e-4);
  EXPECT_THAT(noisy[3], testing::AllOf(testing::Gt(0.02), testing::Lt(0.5)));
}

TEST(BoxMinimiser, FollowsAValleyToTheBound) {
  const auto banana = [](const VectorXd& at, VectorXd& gradient) {
    const double off = at[1] - at[0] * at[0];
    gradient = Eigen::Vector2d(2 * (at[0] - 1) - 400 * at[0] * off, 200 * off);
    return std::pow(at[0] - 1, 2) + 100 * off * off;
  };
  VectorXd at = Eigen::Vector2d(-1, 1);
  minimise_in_box({.function = banana,
                   .low = Eigen::Vector2d(-2, -2),
                   .high = Eigen::Vector2d(0.5, 2),
                   .evaluations = 200},
                  at);
  EXPECT_EQ(at[0], 0.5);
  EXPECT_NEAR(at[1], 0.25, 1e-6);
}

}  // namespace
}  // namespace rung::detail
