#include "core/searchers/cost_model.hpp"

#include <cmath>
#include <vector>

namespace rung::detail {

CostModel::CostModel(const History& history) {
  constexpr std::size_t most_trials = 64;
  if (std::isinf(history.affordable_seconds())) {
    return;
  }
  const std::span<const std::size_t> observed = history.observed();
  std::vector<Point> points;
  std::vector<double> costs;
  double overrun = 0;
  for (const std::size_t place : observed.last(std::min(observed.size(), most_trials))) {
    const auto& [point, outcome] = history.observations()[place];
    if (outcome->first_seconds > 0) {
      points.push_back(point);
      overrun += outcome->seconds - history.affordable_seconds();
      // Bad configs would seem cheap for being stopped early, so then only first steps count.
      costs.push_back(
          std::log(history.has_cut_any_short() ? outcome->first_seconds : outcome->seconds));
    }
  }
  if (costs.size() < 2 || overrun <= 0) {
    return;
  }
  features_.emplace(history.cube());
  const TrainingData data{
      .features = features_->of(points),
      .kinds = features_->kinds(),
      .targets = Eigen::Map<const Eigen::VectorXd>(costs.data(), std::ssize(costs))};
  // Costs are smooth, so long scales and some noise do without a fit.
  Eigen::VectorXd parameters = MaternProcess::usual_parameters(data.kinds).array() + 1;
  parameters[parameters.size() - 1] = std::log(1e-2);
  typical_ = data.targets.mean();
  process_.emplace(data, parameters).set_targets(data.targets);
}

Eigen::ArrayXd CostModel::log_costs(std::span<const Point> points) const {
  if (!process_) {
    return Eigen::ArrayXd::Zero(std::ssize(points));
  }
  // A config that costs next to nothing must not win whatever its promise.
  const double reach = std::log(5.0);
  return (process_->predict(features_->of(points)).means - typical_).max(-reach).min(reach);
}

}  // namespace rung::detail
