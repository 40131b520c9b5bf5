#include "tools/report/forest.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace rung::detail {
namespace {

constexpr std::size_t tree_count = 32;
constexpr std::size_t fewest_rows_to_split = 3;
/// With a single try, a parameter that has no effect would win many splits by luck.
constexpr int tries_for_a_feature = 3;

struct Split {
  std::size_t feature = 0;
  double threshold = 0;
  /// By how much it lowers the sum of squares.
  double gain = 0;
};

std::optional<Split> best_random_split(std::span<const Forest::Point> points,
                                       std::span<const double> targets,
                                       std::span<const std::size_t> rows, double mean,
                                       Random& random) {
  std::optional<Split> best;
  for (std::size_t feature = 0; feature < points.front().size(); ++feature) {
    const auto value_of = [&](std::size_t row) { return points[row][feature]; };
    const auto [lowest, highest] = std::ranges::minmax(rows, {}, value_of);
    for (int tries = 0; tries < tries_for_a_feature; ++tries) {
      const double threshold =
          value_of(lowest) + random.uniform() * (value_of(highest) - value_of(lowest));
      double below = 0;
      double excess = 0;
      for (const std::size_t row : rows) {
        below += value_of(row) <= threshold ? 1 : 0;
        excess += value_of(row) <= threshold ? targets[row] - mean : 0;
      }
      const double above = static_cast<double>(rows.size()) - below;
      const double gain = above > 0 ? excess * excess * (1 / below + 1 / above) : 0;
      // Equal gains are common in small nodes, and must not favour the first feature.
      if (const double jittered = gain * (1 + 1e-9 * random.uniform());
          jittered > (best ? best->gain : 0)) {
        best = Split{feature, threshold, jittered};
      }
    }
  }
  return best;
}

}  // namespace

Forest::Forest(std::span<const Point> points, std::span<const double> targets, Random& random) {
  for (std::size_t i = 0; i < tree_count; ++i) {
    trees_.push_back(grow(points, targets, random));
  }
}

Forest::Tree Forest::grow(std::span<const Point> points, std::span<const double> targets,
                          Random& random) {
  std::vector<std::size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  Tree tree(1);
  std::vector<std::span<std::size_t>> rows_of{order};
  for (std::size_t place = 0; place < tree.size(); ++place) {
    const std::span<std::size_t> rows = rows_of[place];
    double mean = 0;
    for (const std::size_t row : rows) {
      mean += targets[row] / static_cast<double>(rows.size());
    }
    const auto [least, most] =
        std::ranges::minmax(rows, {}, [&](std::size_t row) { return targets[row]; });
    const std::optional<Split> split =
        rows.size() < fewest_rows_to_split || targets[least] == targets[most]
            ? std::nullopt
            : best_random_split(points, targets, rows, mean, random);
    if (!split) {
      tree[place].threshold = mean;
      continue;
    }
    const auto upper = std::ranges::partition(
        rows, [&](std::size_t row) { return points[row][split->feature] <= split->threshold; });
    tree[place] = {split->feature, split->threshold, tree.size()};
    tree.resize(tree.size() + 2);
    rows_of.push_back(rows.first(rows.size() - upper.size()));
    rows_of.push_back(rows.last(upper.size()));
  }
  return tree;
}

double Forest::predict(const Point& point) const {
  double sum = 0;
  for (const Tree& tree : trees_) {
    const Node* node = tree.data();
    while (node->lower != 0) {
      node = &tree[node->lower + (point[node->feature] > node->threshold ? 1 : 0)];
    }
    sum += node->threshold;
  }
  return sum / static_cast<double>(trees_.size());
}

}  // namespace rung::detail
