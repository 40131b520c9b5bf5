#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "rung/image.hpp"

namespace rung::rl::detail {

/// A white picture of a square of the plane, with y upwards.
class Canvas {
 public:
  struct Point {
    double x = 0;
    double y = 0;
  };
  using Colour = std::array<std::uint8_t, 3>;

  static constexpr Colour ink{40, 44, 52};
  static constexpr Colour blue{52, 120, 198};
  static constexpr Colour orange{230, 126, 34};

  /// It shows `reach` to each side of the centre.
  Canvas(Point centre, double reach) : centre_(centre), scale_(side / (2 * reach)) {}

  /// A line with round ends, or a disc if they are one.
  void stroke(Point from, Point to, double thickness, Colour colour) {
    from = placed(from);
    to = placed(to);
    const double radius = thickness * scale_ / 2;
    const Point along{to.x - from.x, to.y - from.y};
    const double length = std::max(along.x * along.x + along.y * along.y, 1e-12);
    for (std::size_t row = within(std::min(from.y, to.y) - radius);
         row < within(std::max(from.y, to.y) + radius + 1); ++row) {
      for (std::size_t column = within(std::min(from.x, to.x) - radius);
           column < within(std::max(from.x, to.x) + radius + 1); ++column) {
        const Point at{static_cast<double>(column) - from.x, static_cast<double>(row) - from.y};
        const double share = std::clamp((at.x * along.x + at.y * along.y) / length, 0.0, 1.0);
        if (std::hypot(at.x - share * along.x, at.y - share * along.y) <= radius) {
          std::ranges::copy(colour, &image_.pixels[(row * side + column) * 3]);
        }
      }
    }
  }

  const Image& image() const { return image_; }

 private:
  static constexpr std::size_t side = 256;

  static std::size_t within(double place) {
    return place > 0 ? static_cast<std::size_t>(std::min<double>(place, side)) : 0;
  }

  Point placed(Point point) const {
    return {side / 2.0 + (point.x - centre_.x) * scale_,
            side / 2.0 - (point.y - centre_.y) * scale_};
  }

  Point centre_;
  double scale_;
  Image image_{side, side, 3, std::vector<std::uint8_t>(3 * side * side, 255)};
};

}  // namespace rung::rl::detail
