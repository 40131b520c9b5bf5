#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <vector>

namespace rung::detail {

enum class FeatureKind {
  Number,
  /// A whole number, of which any two that differ are 1 apart.
  Label,
  /// A label beside a number for the same thing, so it is expected to matter less.
  ExtraLabel,
};

/// What a process learns from.
struct TrainingData {
  /// A row for each point.
  Eigen::MatrixXd features;
  std::vector<FeatureKind> kinds;
  Eigen::VectorXd targets;
};

/// A Gaussian process with a Matern 5/2 kernel. Its constant mean and its variance are those of
/// greatest likelihood. Its parameters are the logarithms of the length scales, and last that of
/// the noise as a share of the variance.
class MaternProcess {
 public:
  static Eigen::VectorXd usual_parameters(const std::vector<FeatureKind>& kinds);
  /// Moves them towards the greatest posterior density.
  static void fit(const TrainingData& data, Eigen::VectorXd& parameters, int evaluations);

  MaternProcess(const TrainingData& data, const Eigen::VectorXd& parameters);

  /// Minus the log likelihood that other targets would have, but for a constant.
  double misfit(const Eigen::VectorXd& targets) const;
  void set_targets(const Eigen::VectorXd& targets);
  /// Adds pending points as noiseless observations, at their predicted value or at the best so far.
  void believe(const Eigen::MatrixXd& pending);

  struct Prediction {
    Eigen::ArrayXd means;
    Eigen::ArrayXd deviations;
  };

  /// For each row, without the noise.
  Prediction predict(const Eigen::MatrixXd& features) const;
  /// The logarithm of the expected improvement on the lowest mean at a known point, for each row.
  Eigen::VectorXd log_improvements(const Eigen::MatrixXd& features) const;
  /// The gradient means nothing for labels.
  double log_improvement(const Eigen::VectorXd& features, Eigen::VectorXd& gradient) const;

  /// The inverse length scale of each feature.
  const Eigen::VectorXd& stretch() const { return stretch_; }

 private:
  struct Level {
    double mean = 0;
    double variance = 0;
  };

  void factorise();
  Level level_of(const Eigen::VectorXd& targets) const;
  Eigen::MatrixXd kernel_with(const Eigen::MatrixXd& features) const;
  Eigen::VectorXd misfit_gradient() const;
  Eigen::ArrayXd reach_to(
      const Eigen::Ref<const Eigen::RowVectorXd, 0, Eigen::InnerStride<>>& point,
      Eigen::Index first = 0) const;

  Eigen::VectorXd stretch_;
  /// The most that each feature can add to a squared distance.
  Eigen::VectorXd caps_;
  /// The features, stretched.
  Eigen::MatrixXd points_;
  Eigen::VectorXd noise_;
  Eigen::LLT<Eigen::MatrixXd> factor_;
  /// The factor's inverse, times ones.
  Eigen::VectorXd white_ones_;

  Eigen::VectorXd targets_;
  Level level_;
  /// The kernel's inverse, times the targets less their mean.
  Eigen::VectorXd weights_;
  double best_ = 0;
};

}  // namespace rung::detail
