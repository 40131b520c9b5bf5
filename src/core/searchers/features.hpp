#pragma once

#include <Eigen/Core>
#include <numbers>
#include <span>
#include <vector>

#include "core/searchers/unit_cube.hpp"

namespace rung::detail {

/// Points as vectors between which distance makes sense. A number is one feature, in the middle if
/// it is unused. A choice has one for each option, so that any two are 1 apart.
class Features {
 public:
  explicit Features(const UnitCube& cube) : axes_(cube.axes()) {
    for (const Axis& axis : axes_) {
      first_of_.push_back(std::ssize(axis_of_));
      axis_of_.resize(axis_of_.size() + (axis.is_choice() ? axis.size() : 1),
                      std::ssize(first_of_) - 1);
    }
  }

  const std::vector<Eigen::Index>& axis_of() const { return axis_of_; }
  Eigen::Index first_of(std::size_t axis) const { return first_of_[axis]; }

  /// A row for each.
  Eigen::MatrixXd of(std::span<const Point> points) const {
    Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(std::ssize(points), std::ssize(axis_of_));
    for (Eigen::Index row = 0; const Point& point : points) {
      for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        if (!axes_[axis].is_choice()) {
          rows(row, first_of_[axis]) = is_used(point[axis]) ? point[axis] : 0.5;
        } else if (is_used(point[axis])) {
          rows(row, first_of_[axis] + static_cast<Eigen::Index>(point[axis])) =
              1 / std::numbers::sqrt2;
        }
      }
      ++row;
    }
    return rows;
  }

 private:
  const std::vector<Axis>& axes_;
  std::vector<Eigen::Index> axis_of_;
  std::vector<Eigen::Index> first_of_;
};

}  // namespace rung::detail
