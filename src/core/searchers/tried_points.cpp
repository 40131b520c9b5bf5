#include "core/searchers/tried_points.hpp"

#include <algorithm>
#include <cmath>

namespace rung::detail {

TriedPoints::TriedPoints(const UnitCube& cube) : cube_(cube), direction_(cube.size()) {
  // The weights add up to at most 1, so projections are no further apart than coordinates.
  Random random(0);
  std::ranges::generate(
      direction_, [&] { return (1 + random.uniform()) / 2 / static_cast<double>(cube.size()); });
}

double TriedPoints::projection_of(const Point& point) const {
  double sum = 0;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    sum += is_used(point[axis]) ? direction_[axis] * point[axis] : 0;
  }
  return sum;
}

void TriedPoints::add(const Point& located) {
  by_projection_.emplace(projection_of(located), located);
}

bool TriedPoints::is_open(const Config& config, double resolution) const {
  const Point located = cube_.locate(config);
  const auto is_same = [&](const auto& entry) {
    for (std::size_t axis = 0; axis < located.size(); ++axis) {
      const double tried = entry.second[axis];
      const double tolerance = cube_.axes()[axis].size() == 0 ? resolution : 0;
      if (is_used(tried) != is_used(located[axis]) || std::abs(tried - located[axis]) > tolerance) {
        return false;
      }
    }
    return true;
  };
  const double projection = projection_of(located);
  return std::none_of(by_projection_.lower_bound(projection - resolution),
                      by_projection_.upper_bound(projection + resolution), is_same) &&
         cube_.space().allows(config);
}

std::optional<Config> TriedPoints::find_untried_near(const Point& point, double resolution,
                                                     std::uint64_t seed) const {
  constexpr int draws = 64;
  Random random(derive_seed(seed, "near"));
  const auto axes = static_cast<double>(point.size());
  for (int draw = 0; draw < draws; ++draw) {
    // From one axis or so to all of them, and from the resolution to the whole range.
    const double progress = static_cast<double>(draw) / draws;
    const double chance_to_move = std::pow(axes + 1, progress - 1);
    const double width = std::pow(2 * resolution, 1 - progress);
    Point moved = point;
    for (std::size_t index = 0; index < moved.size(); ++index) {
      const Axis& axis = cube_.axes()[index];
      if (!is_used(moved[index]) || random.uniform() >= chance_to_move) {
        continue;
      }
      moved[index] = axis.is_choice()
                         ? axis.from_share(random.uniform())
                         : moved[index] + std::max(width, axis.gap(moved[index])) * random.normal();
    }
    if (Config config = cube_.build(moved, seed); is_open(config, resolution)) {
      return config;
    }
  }
  return std::nullopt;
}

std::optional<Config> TriedPoints::find_untried(double resolution, std::uint64_t seed) const {
  constexpr int draws = 32;
  Random random(derive_seed(seed, "untried"));
  for (int draw = 0; draw < draws; ++draw) {
    // Where much is forbidden, few of the cube's own draws would be of use.
    if (Config config = cube_.space().sample(random.bits()); is_open(config, resolution)) {
      return config;
    }
  }
  return count_to_untried(random, seed);
}

std::optional<Config> TriedPoints::count_to_untried(Random& random, std::uint64_t seed) const {
  // There is a digit for each choice that a config asks for, in the order of asking. A continuous
  // number is drawn and compared exactly, so that a crowded range does not count as used up.
  struct Digit {
    std::uint64_t position = 0;
    std::uint64_t size = 0;
  };
  std::vector<Digit> digits;
  bool is_finite = true;
  do {
    std::size_t asked = 0;
    const auto choose = [&](const Dimension& dimension) {
      const Axis& axis = cube_.axes()[dimension.index];
      if (axis.size() == 0) {
        is_finite = false;
        return axis.to_number(random.uniform());
      }
      if (asked == digits.size()) {
        digits.push_back({.size = axis.size()});
      }
      return axis.to_number(axis.at(digits[asked++].position));
    };
    if (Config config = cube_.space().build(choose, seed); is_open(config, 0)) {
      return config;
    }
    while (!digits.empty() && ++digits.back().position == digits.back().size) {
      digits.pop_back();
    }
  } while (!digits.empty());
  is_used_up_ = is_finite;
  return std::nullopt;
}

}  // namespace rung::detail
