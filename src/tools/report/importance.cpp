// Total-effect Sobol indices of a forest fitted to the trials, by Jansen's estimator.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "session/findings.hpp"
#include "tools/report/forest.hpp"
#include "tools/report/parameter_table.hpp"
#include "tools/report/searched_range.hpp"

namespace rung {
namespace {

constexpr std::size_t most_trials_to_fit = 2000;
constexpr std::size_t pairs_of_points = 2048;

using Ranges = std::vector<detail::SearchedRange>;

detail::Forest::Point draw_from(const Ranges& ranges, Random& random) {
  detail::Forest::Point point(ranges.size());
  std::ranges::transform(ranges, point.begin(),
                         [&](const auto& range) { return range.draw(random); });
  return point;
}

/// The targets of the trials that are nearest to points all over the space, in order. Those of the
/// trials themselves would mostly be from where the searcher has settled.
std::vector<double> typical_targets(const Ranges& ranges,
                                    std::span<const detail::Forest::Point> points,
                                    std::span<const double> targets, Random& random) {
  std::vector<double> typical(128);
  for (double& target : typical) {
    const detail::Forest::Point drawn = draw_from(ranges, random);
    double least = HUGE_VAL;
    for (std::size_t row = 0; row < points.size(); ++row) {
      const double distance =
          std::inner_product(drawn.begin(), drawn.end(), points[row].begin(), 0.0, std::plus(),
                             [](double one, double other) { return std::abs(one - other); });
      target = distance < least ? targets[row] : target;
      least = std::min(least, distance);
    }
  }
  std::ranges::sort(typical);
  return typical;
}

/// Within Tukey's far fences and then from 0 to 1, so that one diverged trial does not decide all.
std::vector<double> tamed(std::vector<double> values, const std::vector<double>& typical) {
  const double lower = typical[typical.size() / 4];
  const double upper = typical[3 * typical.size() / 4];
  const double reach = upper > lower ? 3 * (upper - lower) : HUGE_VAL;
  const double low = std::max(std::ranges::min(values), lower - reach) / 2;
  const double high = std::min(std::ranges::max(values), upper + reach) / 2;
  for (double& value : values) {
    value = high > low ? (std::clamp(value / 2, low, high) - low) / (high - low) : 0;
  }
  return values;
}

std::vector<double> total_effects(const Ranges& ranges,
                                  std::span<const detail::Forest::Point> points,
                                  std::span<const double> targets, Random& random) {
  const detail::Forest forest(points, targets, random);
  std::vector<double> effects(ranges.size());
  for (std::size_t pair = 0; pair < pairs_of_points; ++pair) {
    detail::Forest::Point point = draw_from(ranges, random);
    const double before = forest.predict(point);
    for (std::size_t feature = 0; feature < point.size(); ++feature) {
      const double own = std::exchange(point[feature], ranges[feature].draw(random));
      effects[feature] += std::pow(forest.predict(point) - before, 2);
      point[feature] = own;
    }
  }
  return effects;
}

}  // namespace

std::vector<Importance> Analysis::importance(const Objective& by) const {
  const Analysis judged = detail::judged_by(*this, by);
  std::vector<TrialId> ids;
  std::vector<double> scores(trials().size());
  for (const detail::Placing& placing : detail::rank_trials(judged.findings_->contest())) {
    ids.push_back(placing.trial);
    scores[static_cast<std::size_t>(placing.trial)] = placing.score;
  }
  const auto metric_of = [&](TrialId id) {
    const double score = scores[static_cast<std::size_t>(id)];
    return judged.objective().mode == Mode::Min ? -score : score;
  };
  Random random(0);
  for (std::size_t i = 0; i < std::min(ids.size(), most_trials_to_fit); ++i) {
    std::swap(ids[i], ids[i + random.below(ids.size() - i)]);
  }
  ids.resize(std::min(ids.size(), most_trials_to_fit));
  const std::vector<detail::ParameterColumn> columns = detail::varied_parameters(*this, ids);
  if (columns.empty()) {
    return {};
  }
  std::vector<double> targets(ids.size());
  std::ranges::transform(ids, targets.begin(), metric_of);
  const auto shapes = detail::shapes_in(findings_->space);
  Ranges ranges;
  std::vector<detail::Forest::Point> points(ids.size());
  for (const detail::ParameterColumn& column : columns) {
    const auto shape = shapes.find(column.path);
    ranges.emplace_back(column.values, shape != shapes.end() ? &shape->second : nullptr);
    for (std::size_t row = 0; row < ids.size(); ++row) {
      points[row].push_back(ranges.back().place_of(row));
    }
  }
  targets = tamed(targets, typical_targets(ranges, points, targets, random));
  const std::vector<double> effects = total_effects(ranges, points, targets, random);
  const double total = std::accumulate(effects.begin(), effects.end(), 0.0);
  std::vector<Importance> shares;
  for (std::size_t i = 0; total > 0 && i < columns.size(); ++i) {
    shares.push_back({columns[i].path, effects[i] / total});
  }
  std::ranges::sort(shares, {}, [](const Importance& each) {
    return std::pair<double, std::string_view>(-each.share, each.parameter);
  });
  return shares;
}

}  // namespace rung
