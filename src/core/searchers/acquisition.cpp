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
  AcquisitionMaximiser(const Acquisition& acquisition, const UnitCube& cube,
                       const Features& features, std::uint64_t seed)
      : acquisition_(acquisition),
        process_(acquisition.losses),
        cube_(cube),
        features_(features),
        seed_(seed),
        random_(derive_seed(seed, "gp")) {}

  std::vector<Point> run(std::span<const Point> leaders) {
    constexpr int draws = 96;
    std::vector<Point> anywhere;
    std::vector<Point> nearby;
    for (int i = 0; i < draws; ++i) {
      const bool is_guided = acquisition_.trust_in_defaults > 0 && i % 2 == 0;
      anywhere.push_back(is_guided ? cube_.draw_near_defaults(random_) : cube_.draw(random_));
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

  /// Minus the logarithm of the prior around the defaults, and its slope.
  std::pair<double, double> pull_of_default(std::size_t axis, double coordinate) const {
    if (cube_.defaults().empty() || !is_used(cube_.defaults()[axis]) || !is_used(coordinate)) {
      return {0, 0};
    }
    const double trust = acquisition_.trust_in_defaults;
    const double off = coordinate - cube_.defaults()[axis];
    if (cube_.axes()[axis].is_choice()) {
      return {off == 0 ? 0 : trust, 0};
    }
    constexpr double variance = 0.25 * 0.25;
    return {trust * off * off / (2 * variance), trust * off / variance};
  }

  /// The logarithms of their worth.
  Eigen::VectorXd scores_of(const std::vector<Point>& points) const {
    Eigen::VectorXd scores = process_.log_improvements(features_.of(points)) -
                             acquisition_.costs.log_costs(points).matrix();
    for (Eigen::Index i = 0; const Point& point : points) {
      double& score = scores[i++];
      // Some region can be drawn around any single failure, so only the further ones count.
      const auto failures = static_cast<double>(acquisition_.failures.evidence_against(point));
      score -= 1.5 * std::max(failures - 1, 0.0);
      for (std::size_t axis = 0; axis < cube_.defaults().size(); ++axis) {
        score -= pull_of_default(axis, point[axis]).first;
      }
      score = std::isnan(score) || !cube_.allows(point, seed_) ? -HUGE_VAL : score;
    }
    return scores;
  }

  /// Scores all the points, keeps them in `found_`, and returns the best `count`.
  std::vector<Point> best_of(std::vector<Point> points, std::size_t count) {
    for (Point& point : points) {
      cube_.settle(point, seed_);
    }
    const Eigen::VectorXd scores = scores_of(points);
    Ranked ranked;
    for (Eigen::Index i = 0; Point & point : points) {
      ranked.emplace(scores[i++], std::move(point));
    }
    std::vector<Point> best;
    for (auto entry = ranked.begin(); entry != ranked.end() && best.size() < count; ++entry) {
      best.push_back(entry->second);
    }
    found_.merge(ranked);
    return best;
  }

  void climb(Point point) {
    constexpr int most_rounds = 4;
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

  /// Gradient ascent on the numbers. Those that go in many steps move only if `relaxed` is set.
  void climb_numbers(Point& point, bool relaxed) const {
    std::vector<Eigen::Index> free;
    for (std::size_t index = 0; index < point.size(); ++index) {
      const Axis& axis = cube_.axes()[index];
      if (is_used(point[index]) && !axis.is_choice() && !axis.is_short() &&
          (relaxed || axis.size() == 0)) {
        free.push_back(static_cast<Eigen::Index>(index));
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
      double height = process_.log_improvement(features, slopes);
      for (const Eigen::Index axis : free) {
        const auto [pull, slope] = pull_of_default(static_cast<std::size_t>(axis), features[axis]);
        height -= pull;
        slopes[axis] -= slope;
      }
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
    for (Eigen::Index i = 0; const Eigen::Index axis : free) {
      point[static_cast<std::size_t>(axis)] = at[i] / stretch[i];
      ++i;
    }
  }

  /// The points that differ from this one in a choice or a short axis, or by one step of a long
  /// one.
  std::vector<Point> neighbours(const Point& point) {
    constexpr std::uint64_t most_options = 32;
    std::vector<Point> found;
    for (std::size_t index = 0; index < point.size(); ++index) {
      const Axis& axis = cube_.axes()[index];
      if (!is_used(point[index]) || axis.size() < 2) {
        continue;
      }
      if (axis.is_choice() || axis.is_short()) {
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

  const Acquisition& acquisition_;
  const MaternProcess& process_;
  const UnitCube& cube_;
  const Features& features_;
  std::uint64_t seed_;
  Random random_;
  Ranked found_;
};

}  // namespace

std::vector<Point> promising_points(const Acquisition& acquisition, const UnitCube& cube,
                                    const Features& features, std::span<const Point> leaders,
                                    std::uint64_t seed) {
  return AcquisitionMaximiser(acquisition, cube, features, seed).run(leaders);
}

}  // namespace rung::detail
