#include "core/searchers/acquisition.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "core/searchers/box_minimiser.hpp"

namespace rung::detail {
namespace {

class AcquisitionMaximiser {
 public:
  AcquisitionMaximiser(const MaternProcess& process, const UnitCube& cube, const Features& features,
                       std::uint64_t seed)
      : process_(process),
        cube_(cube),
        features_(features),
        seed_(seed),
        random_(derive_seed(seed, "gp")) {}

  std::vector<Point> run(std::span<const Point> leaders) {
    constexpr int draws = 96;
    std::vector<Point> anywhere;
    std::vector<Point> nearby;
    for (int i = 0; i < draws; ++i) {
      anywhere.push_back(cube_.draw(random_));
      nearby.push_back(near(leaders[random_.below(random_.below(leaders.size()) + 1)]));
    }
    for (Point& start : best_of(std::move(nearby), 2)) {
      climb(std::move(start));
    }
    climb(best_of(std::move(anywhere), 1).front());
    std::vector<Point> points;
    for (auto& entry : found_) {
      points.push_back(std::move(entry.second));
    }
    return points;
  }

 private:
  Point near(Point point) {
    const double width = std::pow(10, -0.5 - 2 * random_.uniform());
    const double chance_of_switch = 1 / static_cast<double>(cube_.size() + 1);
    for (std::size_t index = 0; index < point.size(); ++index) {
      const Axis& axis = cube_.axes()[index];
      if (!is_used(point[index]) || (axis.is_choice() && random_.uniform() < chance_of_switch)) {
        point[index] = axis.from_share(random_.uniform());
      } else if (!axis.is_choice()) {
        point[index] += std::max(width, axis.gap(point[index]) / 2) * random_.normal();
      }
    }
    return point;
  }

  /// Scores all the points, keeps them in `found_`, and returns the best `count`.
  std::vector<Point> best_of(std::vector<Point> points, std::size_t count) {
    for (Point& point : points) {
      cube_.settle(point, seed_);
    }
    const Eigen::VectorXd scores = process_.log_improvements(features_.of(points));
    Ranked ranked;
    for (Eigen::Index i = 0; Point & point : points) {
      const double score = scores[i++];
      ranked.emplace(std::isnan(score) ? -HUGE_VAL : score, std::move(point));
    }
    std::vector<Point> best;
    for (auto entry = ranked.begin(); entry != ranked.end() && best.size() < count; ++entry) {
      best.push_back(entry->second);
    }
    found_.merge(ranked);
    return best;
  }

  void climb(Point point) {
    constexpr int most_rounds = 3;
    for (int round = 0; round < most_rounds; ++round) {
      climb_numbers(point, round == 0);
      std::vector<Point> options = neighbours(point);
      options.insert(options.begin(), point);
      cube_.settle(point, seed_);
      Point best = std::move(best_of(std::move(options), 1).front());
      const auto is_same = [](double one, double other) {
        return one == other || (!is_used(one) && !is_used(other));
      };
      if (std::ranges::equal(best, point, is_same)) {
        return;
      }
      point = std::move(best);
    }
  }

  /// Gradient ascent on the numbers. Those that go in steps move only if `relaxed` is set.
  void climb_numbers(Point& point, bool relaxed) const {
    std::vector<std::size_t> axes;
    std::vector<Eigen::Index> free;
    for (std::size_t index = 0; index < point.size(); ++index) {
      const Axis& axis = cube_.axes()[index];
      if (is_used(point[index]) && !axis.is_choice() && (relaxed || axis.size() == 0)) {
        axes.push_back(index);
        free.push_back(features_.first_of(index));
      }
    }
    if (free.empty()) {
      return;
    }
    // The ascent works in units of the length scales, where the problem is well conditioned.
    const Eigen::VectorXd stretch = process_.stretch()(free);
    Eigen::VectorXd features = features_.of({&point, 1}).transpose();
    Eigen::VectorXd slopes;
    const auto depth = [&](const Eigen::VectorXd& at, Eigen::VectorXd& gradient) {
      features(free) = at.cwiseQuotient(stretch);
      const double height = process_.log_improvement(features, slopes);
      gradient = -slopes(free).cwiseQuotient(stretch);
      return -height;
    };
    Eigen::VectorXd at = features(free).cwiseProduct(stretch);
    minimise_in_box({.function = depth,
                     .low = Eigen::VectorXd::Zero(at.size()),
                     .high = stretch,
                     .first_step = 0.05,
                     .tolerance = 1e-3,
                     .evaluations = 20},
                    at);
    for (Eigen::Index i = 0; const std::size_t axis : axes) {
      point[axis] = at[i] / stretch[i];
      ++i;
    }
  }

  /// The points that differ from this one in one choice, or by one step of a number.
  std::vector<Point> neighbours(const Point& point) {
    constexpr std::uint64_t most_options = 8;
    std::vector<Point> found;
    for (std::size_t index = 0; index < point.size(); ++index) {
      const Axis& axis = cube_.axes()[index];
      if (!is_used(point[index]) || axis.size() < 2) {
        continue;
      }
      if (axis.is_choice()) {
        const std::uint64_t first = random_.below(axis.size());
        for (std::uint64_t i = 0; i < std::min(axis.size(), most_options); ++i) {
          found.emplace_back(point)[index] = axis.at((first + i) % axis.size());
        }
      } else {
        const double here = axis.snap(point[index]);
        found.emplace_back(point)[index] = here - axis.gap(here);
        found.emplace_back(point)[index] = here + axis.gap(here);
      }
    }
    return found;
  }

  using Ranked = std::multimap<double, Point, std::greater<>>;

  const MaternProcess& process_;
  const UnitCube& cube_;
  const Features& features_;
  std::uint64_t seed_;
  Random random_;
  Ranked found_;
};

}  // namespace

std::vector<Point> promising_points(const MaternProcess& process, const UnitCube& cube,
                                    const Features& features, std::span<const Point> leaders,
                                    std::uint64_t seed) {
  return AcquisitionMaximiser(process, cube, features, seed).run(leaders);
}

}  // namespace rung::detail
