#pragma once

#include <Eigen/Core>
#include <functional>

namespace rung::detail {

/// Returns the value, and writes the gradient.
using Smooth = std::function<double(const Eigen::VectorXd& at, Eigen::VectorXd& gradient)>;

struct BoxProblem {
  Smooth function;
  Eigen::VectorXd low;
  Eigen::VectorXd high;
  /// The length of the first step.
  double first_step = 1;
  /// It ends once a step gains less, or after so many evaluations.
  double tolerance = 0;
  int evaluations = 0;
};

/// Improves `at` by limited-memory BFGS, with steps projected into the box. Returns its value.
double minimise_in_box(const BoxProblem& problem, Eigen::VectorXd& at);

}  // namespace rung::detail
