#include "core/searchers/unit_cube.hpp"

#include <algorithm>
#include <boost/random/sobol.hpp>
#include <utility>

#include "core/base/statistics.hpp"
#include "core/space/layout.hpp"

namespace rung::detail {
namespace {

using Shape = Distribution::Shape;

/// A normal is searched this far to each side, in standard deviations.
constexpr double normal_reach = 4.5;
constexpr std::size_t most_sobol_dimensions = BOOST_RANDOM_SOBOL_MAX_DIMENSION;

/// Owen's scrambling: each bit is flipped or not by those above it, which keeps every stratum.
std::uint32_t scrambled(std::uint32_t bits, std::uint64_t seed) {
  std::uint32_t flips = 0;
  for (unsigned place = 0; place < 32; ++place) {
    const std::uint64_t above = ((std::uint64_t{1} << 32U) | bits) >> (place + 1);
    flips |= static_cast<std::uint32_t>(derive_seed(seed, above) & 1U) << place;
  }
  return bits ^ flips;
}

}  // namespace

Axis::Axis(const Dimension& dimension)
    : distribution_(dimension.distribution),
      order_(dimension.order),
      ranks_(order_.size()),
      size_(dimension.num_options) {
  for (std::size_t rank = 0; rank < order_.size(); ++rank) {
    ranks_[order_[rank]] = rank;
  }
  if (!order_.empty()) {
    distribution_ = randint(0, std::ssize(order_));
  }
  if (!distribution_) {
    return;
  }
  const double step = distribution_->step();
  low_ = distribution_->low();
  high_ = distribution_->high();
  if (distribution_->shape() == Shape::Normal) {
    const double reach = normal_reach * distribution_->standard_deviation();
    low_ = *distribution_->nearest(distribution_->mean() - reach).number();
    high_ = *distribution_->nearest(distribution_->mean() + reach).number();
  }
  first_ = low_;
  size_ = step > 0
              ? static_cast<std::uint64_t>(std::min(std::round((high_ - low_) / step), 0x1p60)) + 1
              : 0;
  // The first and the last value get as wide a cell as the others.
  low_ -= step / 2;
  high_ += step / 2;
  if (distribution_->shape() == Shape::LogUniform) {
    low_ = std::log(low_);
    high_ = std::log(high_);
  }
}

double Axis::at(std::uint64_t position) const {
  const auto steps = static_cast<double>(position);
  return is_choice() ? steps : from_scale(first_ + steps * distribution_->step());
}

double Axis::gap(double coordinate) const {
  if (is_choice() || size_ == 0) {
    return 0;
  }
  const double number = to_scale(coordinate);
  const double half = distribution_->step() / 2;
  return std::min(from_scale(number + half), 1.0) - std::max(from_scale(number - half), 0.0);
}

double Axis::from_share(double share) const {
  return is_choice() ? std::floor(share * static_cast<double>(size_)) : share;
}

double Axis::to_scale(double coordinate) const {
  if (is_choice()) {
    return coordinate;
  }
  if (distribution_->shape() == Shape::Normal) {
    const double tail = normal_share(-normal_reach);
    return distribution_->mean() + distribution_->standard_deviation() *
                                       normal_quantile(std::clamp(coordinate, tail, 1 - tail));
  }
  // Scaling would miss a bound by a rounding error.
  constexpr double rounding = 1e-12;
  if (coordinate < rounding || coordinate > 1 - rounding) {
    return coordinate < rounding ? first_ : distribution_->high();
  }
  const double scaled = low_ + coordinate * (high_ - low_);
  const double number = distribution_->shape() == Shape::LogUniform ? std::exp(scaled) : scaled;
  return std::clamp(number, first_, distribution_->high());
}

double Axis::from_scale(double number) const {
  if (is_choice()) {
    return number;
  }
  if (distribution_->shape() == Shape::Normal) {
    return normal_share((number - distribution_->mean()) / distribution_->standard_deviation());
  }
  const bool is_log = distribution_->shape() == Shape::LogUniform;
  const double scaled = is_log ? std::log(std::max(number, 0.0)) : number;
  // Bounds that are neighbours can have one logarithm.
  return high_ > low_ ? std::clamp((scaled - low_) / (high_ - low_), -1.0, 2.0) : 0.5;
}

double Axis::snap(double coordinate) const {
  if (is_choice()) {
    return coordinate;
  }
  coordinate = std::clamp(coordinate, 0.0, 1.0);
  if (size_ == 0) {
    return coordinate;
  }
  const double step = distribution_->step();
  return from_scale(std::nearbyint(to_scale(coordinate) / step) * step);
}

double Axis::to_number(double coordinate) const {
  const double number = to_scale(coordinate);
  return order_.empty()
             ? number
             : static_cast<double>(order_[static_cast<std::size_t>(std::nearbyint(number))]);
}

double Axis::to_coordinate(double number) const {
  return from_scale(order_.empty() ? number
                                   : static_cast<double>(ranks_[static_cast<std::size_t>(number)]));
}

struct UnitCube::Sequence {
  boost::random::sobol_engine<std::uint32_t, 32> engine;
};

UnitCube::UnitCube(Space space, std::uint64_t seed)
    : space_(std::move(space)), seed_(derive_seed(seed, "sobol")) {
  for (const Dimension& dimension : space_.dimensions()) {
    axes_.emplace_back(dimension);
    is_conditional_ |= dimension.is_conditional;
    if (dimension.default_choice) {
      defaults_.resize(space_.dimensions().size(), std::nan(""));
      defaults_[dimension.index] = axes_.back().to_coordinate(*dimension.default_choice);
    }
  }
  sequence_ = std::make_shared<const Sequence>(Sequence{
      decltype(Sequence::engine)(std::clamp<std::size_t>(size(), 1, most_sobol_dimensions))});
}

Point UnitCube::locate(const Config& config) const {
  Point point;
  point.reserve(size());
  for (const std::optional<double>& number : space_.locate(config)) {
    point.push_back(number ? axes_[point.size()].to_coordinate(*number) : std::nan(""));
  }
  return point;
}

double UnitCube::coordinate_for(const Point& point, std::size_t axis, std::uint64_t seed) const {
  return is_used(point[axis]) ? point[axis]
                              : axes_[axis].from_share(Random(derive_seed(seed, axis)).uniform());
}

Config UnitCube::build(const Point& point, std::uint64_t seed) const {
  return space_.build(
      [&](const Dimension& dimension) {
        return axes_[dimension.index].to_number(coordinate_for(point, dimension.index, seed));
      },
      seed);
}

bool UnitCube::allows(const Point& point, std::uint64_t seed) const {
  return SpaceAccess::layout(space_).rules.empty() || space_.allows(build(point, seed));
}

void UnitCube::settle(Point& point, std::uint64_t seed) const {
  for (std::size_t axis = 0; axis < size(); ++axis) {
    point[axis] = axes_[axis].snap(coordinate_for(point, axis, seed));
  }
  if (!is_conditional_) {
    return;
  }
  Point used(size(), std::nan(""));
  space_.build(
      [&](const Dimension& dimension) {
        used[dimension.index] = point[dimension.index];
        return axes_[dimension.index].to_number(point[dimension.index]);
      },
      seed);
  point = std::move(used);
}

Point UnitCube::draw(Random& random) const {
  Point point(size());
  std::ranges::transform(axes_, point.begin(),
                         [&](const Axis& axis) { return axis.from_share(random.uniform()); });
  return point;
}

Point UnitCube::draw_near_defaults(Random& random) const {
  Point point = draw(random);
  for (std::size_t axis = 0; axis < defaults_.size(); ++axis) {
    if (!is_used(defaults_[axis])) {
      continue;
    }
    if (!axes_[axis].is_choice()) {
      point[axis] = 1 - std::abs(1 - std::abs(defaults_[axis] + 0.15 * random.normal()));
    } else if (random.uniform() < 0.7) {
      point[axis] = defaults_[axis];
    }
  }
  return point;
}

Point UnitCube::quasi_random(std::int64_t index) const {
  constexpr std::int64_t period = std::int64_t{1} << 31U;
  const auto place = static_cast<std::uint32_t>(index % period);
  // Boost leaves out the first point, which is all zeros.
  auto engine = sequence_->engine;
  engine.seed(std::max(place, 1U) - 1);
  Random rest(derive_seed(derive_seed(seed_, "rest"), static_cast<std::uint64_t>(index)));
  Point point(size());
  for (std::size_t axis = 0; axis < size(); ++axis) {
    const bool is_covered = axis < most_sobol_dimensions;
    const std::uint32_t bits = is_covered && place > 0 ? engine() : 0;
    const double share =
        is_covered ? (scrambled(bits, derive_seed(seed_, axis)) + 0.5) * 0x1p-32 : rest.uniform();
    point[axis] = axes_[axis].from_share(share);
  }
  return point;
}

}  // namespace rung::detail
