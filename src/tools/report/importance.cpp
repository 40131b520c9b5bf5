// Total-effect Sobol indices of a forest fitted to the trials, by Jansen's estimator.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "session/findings.hpp"
#include "tools/report/forest.hpp"
#include "tools/report/parameter_table.hpp"

namespace rung {
namespace {

constexpr std::size_t most_trials_to_fit = 2000;
constexpr std::size_t pairs_of_points = 2048;

/// Within Tukey's far fences and then from 0 to 1, so that one diverged trial does not decide all.
std::vector<double> tamed(std::vector<double> values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  const double lower = sorted[sorted.size() / 4];
  const double upper = sorted[3 * sorted.size() / 4];
  const double reach = upper > lower ? 3 * (upper - lower) : HUGE_VAL;
  const double low = std::max(sorted.front(), lower - reach) / 2;
  const double high = std::min(sorted.back(), upper + reach) / 2;
  for (double& value : values) {
    value = high > low ? (std::clamp(value / 2, low, high) - low) / (high - low) : 0;
  }
  return values;
}

/// Ranks, so that a log scale does not matter. Values that are no numbers come first, shuffled. In
/// the order of their mean targets, one that differs in every trial would seem to explain all.
std::vector<double> ranks_of(const Value::List& values) {
  std::vector<std::pair<bool, double>> keys;
  for (const Value& value : values) {
    const double number = value.number().value_or(NAN);
    keys.emplace_back(!std::isnan(number), std::isnan(number)
                                               ? Random(derive_seed(0, to_string(value))).uniform()
                                               : number);
  }
  std::vector<std::pair<bool, double>> sorted = keys;
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(keys.size());
  for (const auto& key : keys) {
    ranks.push_back(static_cast<double>(std::ranges::lower_bound(sorted, key) - sorted.begin()));
  }
  return ranks;
}

std::vector<double> total_effects(std::span<const detail::Forest::Point> points,
                                  std::span<const double> targets, Random& random) {
  const detail::Forest forest(points, targets, random);
  std::vector<double> effects(points.front().size());
  const auto draw = [&](std::size_t feature) {
    return points[random.below(points.size())][feature];
  };
  detail::Forest::Point point(effects.size());
  for (std::size_t pair = 0; pair < pairs_of_points; ++pair) {
    // The point mixes several trials, since at a trial's own point the forest has fitted the noise.
    for (std::size_t feature = 0; feature < point.size(); ++feature) {
      point[feature] = draw(feature);
    }
    const double before = forest.predict(point);
    for (std::size_t feature = 0; feature < point.size(); ++feature) {
      const double own = std::exchange(point[feature], draw(feature));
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
  targets = tamed(std::move(targets));
  std::vector<detail::Forest::Point> points(ids.size());
  for (const detail::ParameterColumn& column : columns) {
    const std::vector<double> ranks = ranks_of(column.values);
    for (std::size_t row = 0; row < ids.size(); ++row) {
      points[row].push_back(ranks[row]);
    }
  }
  const std::vector<double> effects = total_effects(points, targets, random);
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
