#include "core/searchers/parzen.hpp"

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
      weights_(Eigen::ArrayXf::Zero((std::ssize(weights) / Block::RowsAtCompileTime + 1) *
                                    Block::RowsAtCompileTime)),
      uniform_weight_(1 - std::accumulate(weights.begin(), weights.end(), 0.0)) {
  std::ranges::transform(weights, weights_.begin(),
                         [](double weight) { return static_cast<float>(weight); });
  for (std::size_t index = 0; index < cube.size(); ++index) {
    columns_.push_back(make_column(index, least_width));
  }
}

Parzen::Column Parzen::make_column(std::size_t index, double least_width) const {
  const Axis& axis = cube_.axes()[index];
  Column column{
      .places = Eigen::ArrayXf::Zero(weights_.size()), .uses = {}, .is_choice = axis.is_choice()};
  std::ranges::transform(centres_, column.places.data(),
                         [&](const Point* centre) { return static_cast<float>((*centre)[index]); });
  Eigen::ArrayXf shares = weights_;
  auto users = static_cast<double>(centres_.size());
  if (std::isnan(column.places.sum())) {
    column.uses = (!column.places.isNaN()).cast<float>();
    users -= static_cast<double>(column.places.isNaN().count());
    column.places = column.places.isNaN().select(0, column.places);
    shares *= column.uses;
  }
  if (axis.is_choice()) {
    column.width = std::max(1 / (users + 1), 0.4);
    const double same = column.width + (1 - column.width) * static_cast<double>(axis.size());
    column.peak = static_cast<float>(std::log(same));
    column.fall = static_cast<float>(std::log(same / column.width));
    return column;
  }
  const float total = std::max(shares.sum(), 1e-30F);
  const float mean = (shares * column.places).sum() / total;
  const double spread = std::sqrt((shares * (column.places - mean).square()).sum() / total);
  // Scott's rule, narrowed by more than half, since a search needs sharp kernels.
  const double shrink =
      std::pow(std::max(users, 1.0), -1 / (static_cast<double>(cube_.size()) + 4));
  column.width = std::max({0.4 * spread * shrink, least_width, axis.gap(mean) / 2});
  column.peak = static_cast<float>(-std::log(column.width * std::sqrt(2 * std::numbers::pi)));
  column.fall = static_cast<float>(0.5 / (column.width * column.width));
  // Neighbouring steps are soon all tried, so about one number in each draw is picked uniformly.
  column.jump = axis.size() > 0 ? std::min(1 / static_cast<double>(cube_.size()), 0.3) : 0;
  column.floor = static_cast<float>(std::log(column.jump));
  return column;
}

Point Parzen::draw(Random& random) const {
  Point point = cube_.draw(random);
  double left = random.uniform();
  for (Eigen::Index i = 0; i < std::ssize(centres_); ++i) {
    left -= weights_[i];
    if (left >= 0) {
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
      } else if (const double jump = columns_[axis].jump; jump == 0 || random.uniform() >= jump) {
        // A draw beyond a bound is mirrored, since clamping would pile draws up on the bound.
        point[axis] = 1 - std::abs(1 - std::abs(centre[axis] + width * random.normal()));
      }
    }
    break;
  }
  return point;
}

Parzen::Block Parzen::log_kernels(const Point& point, Eigen::Index first) const {
  constexpr int size = Block::RowsAtCompileTime;
  Block logs = Block::Zero();
  for (std::size_t index = 0; index < point.size(); ++index) {
    if (!is_used(point[index])) {
      continue;
    }
    const Column& column = columns_[index];
    Block terms = (column.places.segment<size>(first) - static_cast<float>(point[index])).square();
    if (column.is_choice) {
      terms = terms.min(1);
    }
    terms = column.peak - column.fall * terms;
    if (column.jump > 0) {
      terms = terms.max(column.floor);
    }
    if (column.uses.size() > 0) {
      terms *= column.uses.segment<size>(first);
    }
    logs += terms;
  }
  return logs;
}

double Parzen::log_density(const Point& point) const {
  constexpr int size = Block::RowsAtCompileTime;
  Eigen::ArrayXf logs(weights_.size());
  for (Eigen::Index first = 0; first < logs.size(); first += size) {
    logs.segment<size>(first) = log_kernels(point, first);
  }
  const auto kernels = logs.head(std::ssize(centres_));
  const float largest = centres_.empty() ? 0 : std::max(kernels.maxCoeff(), 0.0F);
  // (1 + x / 64)^64 is near enough to e^x, and faster. The floor avoids subnormal numbers.
  const auto root = 1 + (kernels - largest).max(-40) * (1.0F / 64);
  const auto densities = root.square().square().square().square().square().square();
  const double sum = (weights_.head(kernels.size()) * densities).sum();
  return largest + std::log(sum + uniform_weight_ * std::exp(-double{largest}));
}

}  // namespace rung::detail
