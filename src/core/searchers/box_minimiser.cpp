#include "core/searchers/box_minimiser.hpp"

#include <cmath>
#include <utility>
#include <vector>

namespace rung::detail {
namespace {

/// A step, and the change of the gradient over it.
struct Curvature {
  Eigen::VectorXd step;
  Eigen::VectorXd change;
};

/// The two-loop recursion.
Eigen::VectorXd newton_direction(const std::vector<Curvature>& memory, Eigen::VectorXd direction) {
  std::vector<double> shares(memory.size());
  for (std::size_t i = memory.size(); i-- > 0;) {
    shares[i] = memory[i].step.dot(direction) / memory[i].step.dot(memory[i].change);
    direction -= shares[i] * memory[i].change;
  }
  direction *= memory.back().step.dot(memory.back().change) / memory.back().change.squaredNorm();
  for (std::size_t i = 0; i < memory.size(); ++i) {
    const auto& [step, change] = memory[i];
    direction += (shares[i] - change.dot(direction) / step.dot(change)) * step;
  }
  return direction;
}

}  // namespace

double minimise_in_box(const BoxProblem& problem, Eigen::VectorXd& at) {
  constexpr std::size_t most_remembered = 8;
  std::vector<Curvature> memory;
  Eigen::VectorXd gradient(at.size());
  Eigen::VectorXd next_gradient(at.size());
  double value = problem.function(at, gradient);
  for (int left = problem.evaluations - 1; left > 0 && std::isfinite(value);) {
    const auto is_held = (at.array() <= problem.low.array() && gradient.array() > 0) ||
                         (at.array() >= problem.high.array() && gradient.array() < 0);
    const Eigen::VectorXd downhill = is_held.select(0, -gradient);
    if (!(downhill.norm() > 0)) {
      break;
    }
    Eigen::VectorXd direction = downhill * (problem.first_step / downhill.norm());
    if (!memory.empty()) {
      direction = is_held.select(0, newton_direction(memory, downhill));
    }
    Eigen::VectorXd next;
    double next_value = value;
    for (; left > 0 && !(next_value < value); --left, direction *= 0.25) {
      next = (at + direction).cwiseMax(problem.low).cwiseMin(problem.high);
      next_value = problem.function(next, next_gradient);
    }
    if (!(next_value < value)) {
      break;
    }
    Curvature seen{.step = next - at, .change = is_held.select(0, next_gradient - gradient)};
    if (seen.step.dot(seen.change) > 1e-10 * seen.change.squaredNorm()) {
      memory.push_back(std::move(seen));
    }
    if (memory.size() > most_remembered) {
      memory.erase(memory.begin());
    }
    at = std::move(next);
    gradient.swap(next_gradient);
    if (std::exchange(value, next_value) - next_value < problem.tolerance) {
      break;
    }
  }
  return value;
}

}  // namespace rung::detail
