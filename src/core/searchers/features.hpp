#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "core/searchers/matern_process.hpp"
#include "core/searchers/unit_cube.hpp"

namespace rung::detail {

/// Points as a process sees them. Each axis is the feature of the same index: a number, which is in
/// the middle if it is unused, or a choice's label. A short ordered axis has a label as well, since
/// a tile size or a width can be good or bad whatever its neighbours are.
class Features {
 public:
  explicit Features(const UnitCube& cube) : axes_(cube.axes()) {
    for (const Axis& axis : axes_) {
      kinds_.push_back(axis.is_choice() ? FeatureKind::Label : FeatureKind::Number);
    }
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (!axes_[axis].is_choice() && axes_[axis].is_short() && axes_[axis].size() > 2) {
        labelled_.push_back(axis);
        kinds_.push_back(FeatureKind::ExtraLabel);
      }
    }
  }

  const std::vector<FeatureKind>& kinds() const { return kinds_; }

  /// A row for each.
  Eigen::MatrixXd of(std::span<const Point> points) const {
    Eigen::MatrixXd rows(std::ssize(points), std::ssize(kinds_));
    for (Eigen::Index row = 0; const Point& point : points) {
      Eigen::Index column = 0;
      for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const double unused = axes_[axis].is_choice() ? -1 : 0.5;
        rows(row, column++) = is_used(point[axis]) ? point[axis] : unused;
      }
      // Any scale will do on which different values are at least 1 apart.
      for (const std::size_t axis : labelled_) {
        rows(row, column++) = is_used(point[axis]) ? std::round(1e6 * point[axis]) : -1;
      }
      ++row;
    }
    return rows;
  }

 private:
  const std::vector<Axis>& axes_;
  std::vector<FeatureKind> kinds_;
  std::vector<std::size_t> labelled_;
};

}  // namespace rung::detail
