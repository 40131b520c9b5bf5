#include "search/pareto_choice.hpp"

#include <algorithm>
#include <limits>

#include "api/statistics.hpp"

namespace rung::detail {
namespace {

using Rows = std::vector<std::vector<double>>;

/// The best on each objective, and then ever the one furthest from those taken.
std::vector<std::size_t> spread_over(const Rows& rows, const std::vector<std::size_t>& front,
                                     std::size_t count) {
  std::vector<double> ranges;
  std::vector<double> distances(front.size(), std::numeric_limits<double>::max());
  for (std::size_t objective = 0; objective < rows.front().size(); ++objective) {
    const auto loss = [&](std::size_t row) { return rows[row][objective]; };
    const auto [best, worst] = std::ranges::minmax_element(front, {}, loss);
    ranges.push_back(std::max(loss(*worst) - loss(*best), 1e-300));
  }
  std::vector<std::size_t> taken;
  while (taken.size() < count) {
    const std::size_t objective = taken.size();
    auto next = static_cast<std::size_t>(std::ranges::max_element(distances) - distances.begin());
    if (objective < ranges.size()) {
      const auto best = std::ranges::min_element(
          front, {}, [&](std::size_t row) { return rows[row][objective]; });
      const auto extreme = static_cast<std::size_t>(best - front.begin());
      next = distances[extreme] >= 0 ? extreme : next;
    }
    taken.push_back(front[next]);
    for (std::size_t i = 0; i < front.size(); ++i) {
      double squares = 0;
      for (std::size_t each = 0; each < ranges.size(); ++each) {
        const double apart = (rows[front[i]][each] - rows[front[next]][each]) / ranges[each];
        squares += apart * apart;
      }
      distances[i] = i == next ? -1 : std::min(distances[i], squares);
    }
  }
  return taken;
}

}  // namespace

std::vector<std::size_t> choose_by_fronts(const History& history, std::size_t count) {
  std::vector<std::size_t> places;
  Rows rows;
  for (const std::size_t place : history.observed()) {
    if (history.is_comparable(place)) {
      places.push_back(place);
      rows.push_back(history.observations()[place].outcome->losses);
    }
  }
  if (places.size() <= count) {
    return history.best(count);
  }
  std::vector<std::size_t> chosen;
  while (chosen.size() < count) {
    std::vector<std::size_t> front = undominated(rows);
    if (front.size() > count - chosen.size()) {
      front = spread_over(rows, front, count - chosen.size());
    }
    std::ranges::sort(front, std::greater());
    for (const std::size_t row : front) {
      chosen.push_back(places[row]);
      std::swap(places[row], places.back());
      std::swap(rows[row], rows.back());
      places.pop_back();
      rows.pop_back();
    }
  }
  return chosen;
}

}  // namespace rung::detail
