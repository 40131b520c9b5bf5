#include "search/parzen.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace rung::detail {

Parzen::Parzen(const UnitCube& cube, std::vector<const Point*> centres,
               std::span<const double> weights, double least_width)
    : cube_(cube),
      centres_(std::move(centres)),
      weights_(Eigen::Map<const Eigen::ArrayXd>(weights.data(), std::ssize(weights)).cast<float>()),
      uniform_weight_(1 - std::accumulate(weights.begin(), weights.end(), 0.0)) {
  for (std::size_t index = 0; index < cube.size(); ++index) {
    columns_.push_back(make_column(index, weights, least_width));
  }
}

Parzen::Column Parzen::make_column(std::size_t index, std::span<const double> weights,
                                   double least_width) const {
  Column column{.places = Eigen::ArrayXf(weights_.size()), .uses = {}};
  for (Eigen::Index i = 0; const Point* centre : centres_) {
    column.places[i++] = static_cast<float>((*centre)[index]);
  }
  Eigen::ArrayXf shares = weights_;
  if (column.places.hasNaN()) {
    column.uses = (!column.places.isNaN()).cast<float>();
    column.places = column.places.isNaN().select(0, column.places);
    shares *= column.uses;
  }
  const auto users =
      column.uses.size() > 0 ? column.uses.sum() : static_cast<double>(weights.size());
  const Axis& axis = cube_.axes()[index];
  if (axis.is_choice()) {
    column.width = std::max(1 / (users + 1), 0.2);
    return column;
  }
  shares /= std::max(shares.sum(), 1e-30F);
  const float mean = (shares * column.places).sum();
  const double spread = std::sqrt((shares * (column.places - mean).square()).sum());
  // Scott's rule, which is too wide for a search by more than half.
  const double shrink =
      std::pow(std::max(users, 1.0), -1 / (static_cast<double>(cube_.size()) + 4));
  column.width = std::max({0.4 * spread * shrink, least_width, axis.gap(mean) / 2});
  return column;
}

Point Parzen::draw(Random& random) const {
  Point point = cube_.draw(random);
  double left = random.uniform();
  for (Eigen::Index i = 0; i < weights_.size(); ++i) {
    if ((left -= weights_[i]) >= 0) {
      continue;
    }
    const Point& centre = *centres_[static_cast<std::size_t>(i)];
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      const double width = columns_[axis].width;
      if (!is_used(centre[axis])) {
        continue;
      }
      if (cube_.axes()[axis].is_choice()) {
        point[axis] = random.uniform() < width ? point[axis] : centre[axis];
      } else {
        // Mirrored at the bounds, so that they get no more than their share.
        point[axis] = 1 - std::abs(1 - std::abs(centre[axis] + width * random.normal()));
      }
    }
    break;
  }
  return point;
}

double Parzen::log_density(const Point& point) const {
  if (centres_.empty()) {
    return 0;
  }
  Eigen::ArrayXf logs = Eigen::ArrayXf::Zero(weights_.size());
  for (std::size_t index = 0; index < point.size(); ++index) {
    if (!is_used(point[index])) {
      continue;
    }
    const Column& column = columns_[index];
    const auto place = static_cast<float>(point[index]);
    const auto add = [&](const auto& terms) {
      if (column.uses.size() > 0) {
        logs += column.uses * terms;
      } else {
        logs += terms;
      }
    };
    if (const Axis& axis = cube_.axes()[index]; axis.is_choice()) {
      const auto other = static_cast<float>(std::log(column.width));
      const auto same = static_cast<float>(
          std::log(column.width + (1 - column.width) * static_cast<double>(axis.size())));
      add(same + (other - same) * (column.places - place).abs().min(1));
    } else {
      const auto peak =
          static_cast<float>(-std::log(column.width * std::sqrt(2 * std::numbers::pi)));
      add(peak - (column.places - place).square() *
                     static_cast<float>(0.5 / (column.width * column.width)));
    }
  }
  const float largest = std::max(logs.maxCoeff(), 0.0F);
  // The floor keeps clear of subnormal numbers, which are slow.
  const double kernels = (weights_ * (logs - largest).max(-60).exp()).sum();
  return largest + std::log(kernels + uniform_weight_ * std::exp(-double{largest}));
}

}  // namespace rung::detail
