#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace rung::rl::detail {

/// A number that changes with the steps sampled: linear between its points, and flat outside them.
class Schedule {
 public:
  struct Point {
    double steps = 0;
    double value = 0;
  };

  Schedule(double constant = 0) : points_{{.value = constant}} {}
  /// At least one, with steps that never fall.
  explicit Schedule(std::vector<Point> points) : points_(std::move(points)) {}

  static Schedule ramp(double from, double to, double steps) {
    return Schedule({{.value = from}, {.steps = steps, .value = to}});
  }

  double at(std::int64_t steps) const {
    const auto now = static_cast<double>(steps);
    const Point* last = nullptr;
    for (const Point& next : points_) {
      if (now < next.steps) {
        return last == nullptr ? next.value
                               : last->value + (next.value - last->value) * (now - last->steps) /
                                                   (next.steps - last->steps);
      }
      last = &next;
    }
    return points_.back().value;
  }

 private:
  std::vector<Point> points_;
};

}  // namespace rung::rl::detail
