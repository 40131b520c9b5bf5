#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rung/random.hpp"

namespace rung::detail {

/// Extremely randomised regression trees (Geurts, Ernst and Wehenkel, 2006).
class Forest {
 public:
  using Point = std::vector<double>;

  Forest(std::span<const Point> points, std::span<const double> targets, Random& random);

  double predict(const Point& point) const;

 private:
  struct Node {
    std::size_t feature = 0;
    /// In a leaf, the prediction.
    double threshold = 0;
    /// The place of the lower child, which the upper one follows. 0 in a leaf.
    std::size_t lower = 0;
  };
  using Tree = std::vector<Node>;

  static Tree grow(std::span<const Point> points, std::span<const double> targets, Random& random);

  std::vector<Tree> trees_;
};

}  // namespace rung::detail
