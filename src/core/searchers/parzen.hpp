#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "core/searchers/unit_cube.hpp"

namespace rung::detail {

/// A density over the cube: a kernel on each of some points, and a uniform part. A kernel is a
/// product over the axes, and uniform on those that its point does not use.
class Parzen {
 public:
  /// The weights add up to less than 1, and the uniform part has the rest. `least_width` keeps
  /// kernels from collapsing onto their points.
  Parzen(const UnitCube& cube, std::vector<const Point*> centres, std::span<const double> weights,
         double least_width);

  /// The caller must pass the point through `UnitCube::settle`.
  Point draw(Random& random) const;
  double log_density(const Point& point) const;

 private:
  /// Kernels are worked out so many at a time, which keeps their sums in registers.
  using Block = Eigen::Array<float, 16, 1>;

  /// At a distance d, a kernel's logarithm is `peak - fall * d^2`, or `floor` if that is more.
  /// Options are 0 or 1 apart.
  struct Column {
    /// 0 where a centre does not use the axis.
    Eigen::ArrayXf places;
    /// 1 where it does; empty if all do.
    Eigen::ArrayXf uses;
    /// A standard deviation, or for a choice the chance of a uniform pick.
    double width = 0;
    /// For a number in steps, the chance of a uniform pick. Its logarithm is `floor`.
    double jump = 0;
    float floor = 0;
    float peak = 0;
    float fall = 0;
    bool is_choice = false;
  };

  Column make_column(std::size_t index, double least_width) const;
  Block log_kernels(const Point& point, Eigen::Index first) const;

  const UnitCube& cube_;
  std::vector<const Point*> centres_;
  /// Like the columns, it is filled up with zeros to whole blocks.
  Eigen::ArrayXf weights_;
  double uniform_weight_;
  std::vector<Column> columns_;
};

}  // namespace rung::detail
