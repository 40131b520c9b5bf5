#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/searchers/unit_cube.hpp"

namespace rung::detail {

/// The configs that have been given out, by what a searcher chose for them. Two are the same if
/// their continuous coordinates all lie within a `resolution`, and the others are equal.
class TriedPoints {
 public:
  explicit TriedPoints(const UnitCube& cube);

  /// It takes a point from `UnitCube::locate`.
  void add(const Point& located);
  /// Whether it is untried, and not forbidden.
  bool is_open(const Config& config, double resolution) const;

  /// Looks ever further from the point, for a limited number of draws.
  std::optional<Config> find_untried_near(const Point& point, double resolution,
                                          std::uint64_t seed) const;
  /// Looks anywhere. Nothing if the space is used up.
  std::optional<Config> find_untried(double resolution, std::uint64_t seed) const;
  /// Whether `find_untried` has already found the space used up.
  bool is_used_up() const { return is_used_up_; }

 private:
  double projection_of(const Point& point) const;
  std::optional<Config> count_to_untried(Random& random, std::uint64_t seed) const;

  const UnitCube& cube_;
  /// Points are sorted along this direction, so that those near one are found without a scan.
  std::vector<double> direction_;
  std::multimap<double, Point> by_projection_;
  /// Saves counting through the space again. It changes no answer, since points are only added.
  mutable bool is_used_up_ = false;
};

}  // namespace rung::detail
