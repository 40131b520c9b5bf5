#include "core/searchers/evolving_normal.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <utility>

namespace rung::detail {

EvolvingNormal::EvolvingNormal(Eigen::VectorXd mean, double sigma, Eigen::Index population)
    : mean_(std::move(mean)),
      sigma_(sigma),
      weights_(Eigen::VectorXd::Zero(population)),
      covariance_(Eigen::MatrixXd::Identity(mean_.size(), mean_.size())),
      directions_(covariance_),
      lengths_(Eigen::VectorXd::Ones(mean_.size())),
      sigma_path_(Eigen::VectorXd::Zero(mean_.size())),
      covariance_path_(sigma_path_) {
  for (Eigen::Index i = 0; i < population / 2; ++i) {
    weights_[i] = std::log(static_cast<double>(population + 1) / 2 / static_cast<double>(i + 1));
  }
  weights_ /= weights_.sum();
}

Eigen::VectorXd EvolvingNormal::draw(Random& random) const {
  Eigen::VectorXd white(mean_.size());
  std::ranges::generate(white, [&] { return random.normal(); });
  return mean_ + sigma_ * (directions_ * lengths_.cwiseProduct(white));
}

void EvolvingNormal::update(const Eigen::MatrixXd& parents, const Eigen::VectorXd& weights) {
  if (mean_.size() == 0) {
    return;
  }
  const auto n = static_cast<double>(mean_.size());
  const double mu = 1 / weights.squaredNorm();
  const double c_sigma = (mu + 2) / (n + mu + 5);
  const double d_sigma = 1 + 2 * std::max(0.0, std::sqrt((mu - 1) / (n + 1)) - 1) + c_sigma;
  const double c_c = (4 + mu / n) / (n + 4 + 2 * mu / n);
  const double c_1 = 2 / ((n + 1.3) * (n + 1.3) + mu);
  const double c_mu = std::min(1 - c_1, 2 * (mu - 1.75 + 1 / mu) / ((n + 2) * (n + 2) + mu));
  const double expected_norm = std::sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
  const auto whitened = [&](const Eigen::VectorXd& step) -> Eigen::VectorXd {
    return directions_ * (directions_.transpose() * step).cwiseQuotient(lengths_);
  };

  // A parent from elsewhere is shortened to what this could have drawn (Hansen 2011).
  Eigen::MatrixXd steps = (parents.colwise() - mean_) / sigma_;
  const double longest = std::sqrt(n) + 2 * n / (n + 2);
  for (auto step : steps.colwise()) {
    step *= longest / std::max(whitened(step).norm(), longest);
  }
  const Eigen::VectorXd shift = steps * weights;
  mean_ += sigma_ * shift;

  ++generations_;
  sigma_path_ =
      (1 - c_sigma) * sigma_path_ + std::sqrt(c_sigma * (2 - c_sigma) * mu) * whitened(shift);
  const double unbiased =
      sigma_path_.norm() / std::sqrt(1 - std::pow(1 - c_sigma, 2 * generations_));
  const double h_sigma = unbiased < (1.4 + 2 / (n + 1)) * expected_norm ? 1 : 0;
  covariance_path_ =
      (1 - c_c) * covariance_path_ + h_sigma * std::sqrt(c_c * (2 - c_c) * mu) * shift;
  covariance_ *= 1 - c_1 - c_mu + (1 - h_sigma) * c_1 * c_c * (2 - c_c);
  covariance_ += c_1 * covariance_path_ * covariance_path_.transpose();
  covariance_ += c_mu * steps * weights.asDiagonal() * steps.transpose();
  sigma_ *= std::exp(std::min(c_sigma / d_sigma * (sigma_path_.norm() / expected_norm - 1), 1.0));
  decompose();
}

void EvolvingNormal::widen() {
  // At this deviation it covers the cube, and a greater one would favour the corners.
  constexpr double widest = 0.3;
  if (mean_.size() > 0) {
    sigma_ = std::max(sigma_, std::min(1.5 * sigma_, widest / lengths_.maxCoeff()));
  }
}

void EvolvingNormal::decompose() {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(covariance_);
  directions_ = solver.eigenvectors();
  lengths_ = solver.eigenvalues().cwiseMax(1e-100).cwiseSqrt();
  // Wider than the cube, it would draw nothing but corners.
  sigma_ = std::min(sigma_, 1 / lengths_.maxCoeff());
}

bool EvolvingNormal::is_degenerate(double least_width) const {
  return mean_.size() > 0 && !(sigma_ * lengths_.maxCoeff() > least_width &&
                               lengths_.minCoeff() > 1e-7 * lengths_.maxCoeff());
}

}  // namespace rung::detail
