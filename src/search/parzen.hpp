#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "search/unit_cube.hpp"

namespace rung::detail {

/// A density over the cube: a kernel on each of some points, and a uniform part. A kernel is a
/// product over the axes, and uniform on those that its point does not use.
class Parzen {
 public:
  /// The weights add up to less than 1, and the uniform part has the rest. `least_width` keeps
  /// kernels from collapsing onto their points.
  Parzen(const UnitCube& cube, std::vector<const Point*> centres, std::span<const double> weights,
         double least_width);

  /// It is still to be settled.
  Point draw(Random& random) const;
  double log_density(const Point& point) const;

 private:
  struct Column {
    /// 0 where a centre does not use the axis.
    Eigen::ArrayXf places;
    /// 1 where it does; empty if all do.
    Eigen::ArrayXf uses;
    /// A standard deviation, or for a choice the chance of a uniform pick.
    double width = 0;
  };

  Column make_column(std::size_t index, std::span<const double> weights, double least_width) const;

  const UnitCube& cube_;
  std::vector<const Point*> centres_;
  Eigen::ArrayXf weights_;
  double uniform_weight_;
  std::vector<Column> columns_;
};

}  // namespace rung::detail
