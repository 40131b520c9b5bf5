#pragma once

#include <Eigen/Core>

#include "rung/random.hpp"

namespace rung::detail {

/// The normal distribution of CMA-ES and its update, in the notation and with the constants of
/// Hansen's tutorial (2016), with positive weights only.
class EvolvingNormal {
 public:
  EvolvingNormal(Eigen::VectorXd mean, double sigma, Eigen::Index population);

  const Eigen::VectorXd& mean() const { return mean_; }
  /// One for each parent, adding up to 1.
  const Eigen::VectorXd& weights() const { return weights_; }
  Eigen::VectorXd draw(Random& random) const;

  /// It takes a column for each parent, best first. They need not be its own latest draws.
  void update(const Eigen::MatrixXd& parents);
  /// Whether rounding would soon take over.
  bool is_degenerate() const;

 private:
  void decompose();

  Eigen::VectorXd mean_;
  double sigma_;
  Eigen::VectorXd weights_;
  Eigen::MatrixXd covariance_;
  /// Its eigenvectors, and the roots of its eigenvalues.
  Eigen::MatrixXd directions_;
  Eigen::VectorXd lengths_;
  Eigen::VectorXd sigma_path_;
  Eigen::VectorXd covariance_path_;
  int generations_ = 0;
};

}  // namespace rung::detail
