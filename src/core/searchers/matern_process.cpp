#include "core/searchers/matern_process.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/statistics.hpp"
#include "core/searchers/box_minimiser.hpp"

namespace rung::detail {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double least_noise = 1e-8;
constexpr double least_variance = 1e-10;

/// These take sqrt(5) times the distance. The slope is minus the kernel's derivative by half the
/// squared distance.
ArrayXd matern(const ArrayXd& reach) { return (1 + reach + reach.square() / 3) * (-reach).exp(); }
ArrayXd matern_slope(const ArrayXd& reach) { return 5.0 / 3 * (1 + reach) * (-reach).exp(); }

struct Improvement {
  double logarithm = 0;
  double slope = 0;
};

/// Of z Phi(z) + phi(z), the expected improvement of a standard normal on z.
Improvement standard_improvement(double z) {
  const double log_density = -z * z / 2 - std::log(2 * std::numbers::pi) / 2;
  if (z > -20) {
    const double value = z * normal_share(z) + std::exp(log_density);
    return {.logarithm = std::log(value), .slope = normal_share(z) / value};
  }
  // Further out the sum cancels and then underflows, so its asymptotic series takes over.
  const double small = 1 / (z * z);
  return {.logarithm = log_density + std::log(small * (1 - 3 * small + 15 * small * small)),
          .slope = -z - 2 / z};
}

}  // namespace

VectorXd MaternProcess::usual_parameters(const std::vector<FeatureKind>& kinds) {
  // Distances grow with the root of the dimensions (Hvarfner et al. 2024).
  const auto axes = std::ssize(kinds) - std::ranges::count(kinds, FeatureKind::ExtraLabel);
  const double scale = 0.4 * std::sqrt(static_cast<double>(axes));
  VectorXd parameters(std::ssize(kinds) + 1);
  std::ranges::transform(kinds, parameters.begin(), [&](FeatureKind kind) {
    return std::log(kind == FeatureKind::ExtraLabel ? 2 * scale : scale);
  });
  parameters[std::ssize(kinds)] = std::log(1e-4);
  return parameters;
}

/// Sqrt(5) times the distance from each of its points, from `first` on, to a stretched point. The
/// cap keeps clear of subnormal numbers.
ArrayXd MaternProcess::reach_to(
    const Eigen::Ref<const Eigen::RowVectorXd, 0, Eigen::InnerStride<>>& point, Index first) const {
  ArrayXd squares = ArrayXd::Zero(points_.rows() - first);
  for (Index feature = 0; feature < points_.cols(); ++feature) {
    squares += (points_.col(feature).tail(squares.size()).array() - point[feature])
                   .square()
                   .min(caps_[feature]);
  }
  return (5 * squares).sqrt().min(60);
}

void MaternProcess::fit(const TrainingData& data, VectorXd& parameters, int evaluations) {
  const Index scales = parameters.size() - 1;
  const VectorXd usual = usual_parameters(data.kinds);
  const auto bounds = [&](double scale, double noise) {
    VectorXd each = VectorXd::Constant(scales + 1, std::log(scale));
    each[scales] = std::log(noise);
    return each;
  };
  // Extra labels are more scales to fit to the same trials, so each may stray less.
  const double tightness = std::ranges::count(data.kinds, FeatureKind::ExtraLabel) > 0 ? 3 : 1;
  const auto posterior = [&](const VectorXd& at, VectorXd& gradient) {
    MaternProcess process(data, at);
    process.set_targets(data.targets);
    gradient = process.misfit_gradient();
    // Normal priors: with a deviation of 1 on the scales' mean and on each scale around that, and
    // of 4 on the noise.
    const VectorXd off = at - usual;
    const double shared = off.head(scales).mean();
    VectorXd pull = tightness * (off.array() - shared) + shared / static_cast<double>(scales);
    pull[scales] = off[scales] / 16;
    gradient += pull;
    return process.misfit(data.targets) + pull.dot(off) / 2;
  };
  const BoxProblem problem{.function = posterior,
                           .low = bounds(0.005, least_noise),
                           .high = bounds(100, 10),
                           .first_step = 0.5,
                           .tolerance = 0.01,
                           .evaluations = evaluations};
  // Short length scales and high noise are separate local optima of the likelihood.
  VectorXd rival = usual;
  if (parameters[scales] < std::log(0.01)) {
    rival[scales] = std::log(0.1);
  }
  if (minimise_in_box(problem, rival) < minimise_in_box(problem, parameters)) {
    parameters = rival;
  }
}

MaternProcess::MaternProcess(const TrainingData& data, const VectorXd& parameters)
    : stretch_((-parameters.head(parameters.size() - 1)).array().exp()),
      caps_(stretch_.cwiseAbs2()),
      points_(data.features * stretch_.asDiagonal()),
      noise_(VectorXd::Constant(points_.rows(), std::exp(parameters[parameters.size() - 1]))) {
  for (Index feature = 0; const FeatureKind kind : data.kinds) {
    caps_[feature] = kind == FeatureKind::Number ? HUGE_VAL : caps_[feature];
    ++feature;
  }
  factorise();
}

void MaternProcess::factorise() {
  const Index count = points_.rows();
  MatrixXd kernel = MatrixXd::Zero(count, count);
  for (Index i = 0; i < count; ++i) {
    kernel.col(i).tail(count - i) = matern(reach_to(points_.row(i), i));
  }
  // Rounding can make a matrix with next to no noise indefinite.
  for (int attempt = 0; attempt < 10; ++attempt, noise_ *= 10) {
    kernel.diagonal() = noise_.array() + 1;
    if (factor_.compute(kernel).info() == Eigen::Success) {
      break;
    }
  }
  white_ones_ = factor_.matrixL().solve(VectorXd::Ones(count));
}

MaternProcess::Level MaternProcess::level_of(const VectorXd& targets) const {
  const VectorXd white = factor_.matrixL().solve(targets);
  const double mean = white_ones_.dot(white) / white_ones_.squaredNorm();
  const double squares = (white - mean * white_ones_).squaredNorm();
  return {.mean = mean, .variance = std::max(squares / static_cast<double>(white.size()), 1e-30)};
}

double MaternProcess::misfit(const VectorXd& targets) const {
  return static_cast<double>(targets.size()) / 2 * std::log(level_of(targets).variance) +
         factor_.matrixLLT().diagonal().array().log().sum();
}

void MaternProcess::set_targets(const VectorXd& targets) {
  targets_ = targets;
  level_ = level_of(targets);
  weights_ = factor_.solve((targets.array() - level_.mean).matrix());
  best_ = (targets - noise_.cwiseProduct(weights_)).minCoeff();
}

VectorXd MaternProcess::misfit_gradient() const {
  // The gradient is half the trace of `pull` times the kernel's derivative.
  const Index count = points_.rows();
  MatrixXd pull = MatrixXd::Identity(count, count);
  // Only the lower triangle is needed, and in blocks that takes a third of the work.
  constexpr Index block = 32;
  for (Index first = 0; first < count; first += block) {
    const Index rest = count - first;
    const auto lower =
        factor_.matrixLLT().bottomRightCorner(rest, rest).triangularView<Eigen::Lower>();
    auto columns = pull.block(first, first, rest, std::min(block, rest));
    lower.solveInPlace(columns);
    lower.transpose().solveInPlace(columns);
  }
  const Index size = points_.cols() + 1;
  VectorXd gradient = VectorXd::Zero(size);
  for (Index i = 0; i < count; ++i) {
    const Index rest = count - i;
    ArrayXd column = pull.col(i).tail(rest) - weights_.tail(rest) * (weights_[i] / level_.variance);
    gradient[size - 1] += column[0] * noise_[i] / 2;
    column *= matern_slope(reach_to(points_.row(i), i));
    for (Index feature = 0; feature < points_.cols(); ++feature) {
      const auto apart = points_.col(feature).tail(rest).array() - points_(i, feature);
      gradient[feature] += (column * apart.square().min(caps_[feature])).sum();
    }
  }
  return gradient;
}

MatrixXd MaternProcess::kernel_with(const MatrixXd& features) const {
  const MatrixXd stretched = features * stretch_.asDiagonal();
  MatrixXd kernel(points_.rows(), features.rows());
  for (Index i = 0; i < features.rows(); ++i) {
    kernel.col(i) = matern(reach_to(stretched.row(i)));
  }
  return kernel;
}

void MaternProcess::believe(const MatrixXd& pending) {
  const Index added = pending.rows();
  if (added == 0) {
    return;
  }
  const ArrayXd expected = (kernel_with(pending).transpose() * weights_).array() + level_.mean;
  const Index count = points_.rows() + added;
  points_.conservativeResize(count, Eigen::NoChange);
  points_.bottomRows(added) = pending * stretch_.asDiagonal();
  noise_.conservativeResize(count);
  noise_.tail(added).setConstant(std::min(noise_[0], 1e-4));
  targets_.conservativeResize(count);
  targets_.tail(added) = expected.max(best_);
  factorise();
  weights_ = factor_.solve((targets_.array() - level_.mean).matrix());
}

MaternProcess::Prediction MaternProcess::predict(const MatrixXd& features) const {
  MatrixXd kernel = kernel_with(features);
  const ArrayXd means = (kernel.transpose() * weights_).array() + level_.mean;
  factor_.matrixL().solveInPlace(kernel);
  const ArrayXd shares = 1 - kernel.colwise().squaredNorm().transpose().array();
  return {.means = means, .deviations = (level_.variance * shares.max(least_variance)).sqrt()};
}

VectorXd MaternProcess::log_improvements(const MatrixXd& features) const {
  const Prediction predicted = predict(features);
  VectorXd found(features.rows());
  for (Index i = 0; i < found.size(); ++i) {
    const double deviation = predicted.deviations[i];
    found[i] = std::log(deviation) +
               standard_improvement((best_ - predicted.means[i]) / deviation).logarithm;
  }
  return found;
}

double MaternProcess::log_improvement(const VectorXd& features, VectorXd& gradient) const {
  const VectorXd point = features.cwiseProduct(stretch_);
  const ArrayXd reach = reach_to(point.transpose());
  const VectorXd kernel = matern(reach);
  const VectorXd solved = factor_.solve(kernel);
  const double share = std::max(1 - kernel.dot(solved), least_variance);
  const double deviation = std::sqrt(level_.variance * share);
  const double z = (best_ - level_.mean - kernel.dot(weights_)) / deviation;
  const Improvement improvement = standard_improvement(z);
  // By each element of the kernel: through the mean, and through the deviation.
  const VectorXd by_kernel =
      -improvement.slope / deviation * weights_ - (1 - z * improvement.slope) / share * solved;
  const VectorXd pulls = by_kernel.array() * matern_slope(reach);
  gradient = (points_.transpose() * pulls - pulls.sum() * point).cwiseProduct(stretch_);
  return std::log(deviation) + improvement.logarithm;
}

}  // namespace rung::detail
