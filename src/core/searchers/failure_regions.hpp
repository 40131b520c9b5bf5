#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/searchers/unit_cube.hpp"

namespace rung::detail {

/// Where trials fail. Most failures come from one or two parameters that are too large or too small
/// together, as when a batch does not fit into memory. So a region is bounded on two axes at most,
/// has a failure in its corner, and holds no trial that succeeded.
class FailureRegions {
 public:
  FailureRegions(const UnitCube& cube, std::span<const Point> sound, std::span<const Point> failed);

  /// The most failures that a region around the point accounts for; 0 if it lies in none.
  std::size_t evidence_against(const Point& point) const;

 private:
  /// Both bounds are included.
  struct Side {
    bool holds(const Point& point) const { return point[axis] >= low && point[axis] <= high; }

    std::size_t axis = 0;
    double low = 0;
    double high = 0;
  };

  struct Region {
    Side one;
    Side other;
    std::size_t failures = 0;
  };

  static std::vector<Side> sides_from(const UnitCube& cube, const Point& corner);

  /// Those with the most failures come first.
  std::vector<Region> regions_;
};

}  // namespace rung::detail
