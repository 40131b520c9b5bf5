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
  /// One for each rank in a generation, adding up to 1. The worse half has none.
  const Eigen::VectorXd& weights() const { return weights_; }
  Eigen::VectorXd draw(Random& random) const;

  /// It takes a column and a weight for each parent. They need not be its own latest draws.
  void update(const Eigen::MatrixXd& parents, const Eigen::VectorXd& weights);
  /// For a generation whose results are all equal: the way off a plateau lies further out.
  void widen();
  /// Whether it is nowhere wider than `least_width`, or rounding would soon take over.
  bool is_degenerate(double least_width) const;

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
