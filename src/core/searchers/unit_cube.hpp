#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "rung/space.hpp"

namespace rung::detail {

/// For each dimension: a number's place from 0 to 1, an option's position, or NaN if it is unused.
using Point = std::vector<double>;

inline bool is_used(double coordinate) { return !std::isnan(coordinate); }

/// One dimension, on a scale on which its distribution is uniform.
class Axis {
 public:
  explicit Axis(const Dimension& dimension);

  /// Whether its values have no order. Ordered options are searched as their ranks.
  bool is_choice() const { return !distribution_; }
  /// Whether it has so few values that each can be tried, and may be a case of its own.
  bool is_short() const { return size_ > 0 && size_ <= 32; }
  /// How many values it has; 0 if it is continuous.
  std::uint64_t size() const { return size_; }
  /// The coordinate of one of them.
  double at(std::uint64_t position) const;
  /// How far it is to the next value; 0 if it is continuous.
  double gap(double coordinate) const;

  /// Maps a uniform draw from [0, 1).
  double from_share(double share) const;
  /// To and from what `Space::build` takes. A number out of bounds has a place outside [0, 1].
  double to_number(double coordinate) const;
  double to_coordinate(double number) const;
  /// The nearest coordinate that it can take.
  double snap(double coordinate) const;

 private:
  /// For ordered options, these two deal in ranks.
  double to_scale(double coordinate) const;
  double from_scale(double number) const;

  std::optional<Distribution> distribution_;
  /// The option at each rank, and the other way round.
  std::vector<std::size_t> order_;
  std::vector<std::size_t> ranks_;
  std::uint64_t size_ = 0;
  /// Its first value, and the ends of its scale.
  double first_ = 0;
  double low_ = 0;
  double high_ = 0;
};

/// A space as models see it.
class UnitCube {
 public:
  UnitCube(Space space, std::uint64_t seed);

  const Space& space() const { return space_; }
  const std::vector<Axis>& axes() const { return axes_; }
  std::size_t size() const { return axes_.size(); }
  bool is_conditional() const { return is_conditional_; }
  /// The parameters' defaults; empty if none has one.
  const Point& defaults() const { return defaults_; }

  Point locate(const Config& config) const;
  /// Coordinates that are needed and missing are drawn from the seed.
  Config build(const Point& point, std::uint64_t seed) const;
  bool allows(const Point& point, std::uint64_t seed) const;
  /// Makes it the point of the config that `build` gives.
  void settle(Point& point, std::uint64_t seed) const;

  // These have every coordinate, used or not.
  Point draw(Random& random) const;
  Point draw_near_defaults(Random& random) const;
  /// A point of the Sobol sequence, scrambled by the cube's seed.
  Point quasi_random(std::int64_t index) const;

 private:
  struct Sequence;

  double coordinate_for(const Point& point, std::size_t axis, std::uint64_t seed) const;

  Space space_;
  std::uint64_t seed_;
  std::vector<Axis> axes_;
  bool is_conditional_ = false;
  Point defaults_;
  std::shared_ptr<const Sequence> sequence_;
};

}  // namespace rung::detail
