#include "core/searchers/pareto_choice.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <limits>

#include "core/base/statistics.hpp"
#include "core/searchers/outliers.hpp"

namespace rung::detail {
namespace {

using Rows = std::vector<std::vector<double>>;

/// The rows of a front, with each objective on a scale from 0 to 1.
Rows scaled_front(const Rows& rows, const std::vector<std::size_t>& front) {
  Rows scaled(front.size());
  std::vector<double> losses(front.size());
  for (std::size_t objective = 0; objective < rows.front().size(); ++objective) {
    std::ranges::transform(front, losses.begin(),
                           [&](std::size_t row) { return rows[row][objective]; });
    for (std::size_t i = 0; const double share : without_outliers(losses)) {
      scaled[i++].push_back(share);
    }
  }
  return scaled;
}

/// Takes the best on each objective, and then repeatedly the row furthest from those taken.
std::vector<std::size_t> spread_over(const Rows& rows, const std::vector<std::size_t>& front,
                                     std::size_t count) {
  const Rows scaled = scaled_front(rows, front);
  const std::size_t objectives = rows.front().size();
  std::vector<double> distances(front.size(), std::numeric_limits<double>::max());
  std::vector<std::size_t> taken;
  while (taken.size() < count) {
    const std::size_t objective = taken.size();
    auto next = static_cast<std::size_t>(std::ranges::max_element(distances) - distances.begin());
    if (objective < objectives) {
      const auto best = std::ranges::min_element(
          front, {}, [&](std::size_t row) { return rows[row][objective]; });
      const auto extreme = static_cast<std::size_t>(best - front.begin());
      next = distances[extreme] >= 0 ? extreme : next;
    }
    taken.push_back(front[next]);
    for (std::size_t i = 0; i < front.size(); ++i) {
      double squares = 0;
      for (std::size_t each = 0; each < objectives; ++each) {
        const double apart = scaled[i][each] - scaled[next][each];
        squares += apart * apart;
      }
      distances[i] = i == next ? -1 : std::min(distances[i], squares);
    }
  }
  return taken;
}

/// Whether the trial is the worst, or tied for worst, on every objective.
bool is_worst_everywhere(const History& history, std::size_t place) {
  const std::vector<double>& losses = history.observations()[place].outcome->losses;
  return !history.beats_any(place) &&
         std::ranges::all_of(history.observed(), [&](std::size_t other) {
           return !history.is_comparable(place) ||
                  std::ranges::equal(history.observations()[other].outcome->losses, losses,
                                     std::less_equal());
         });
}

std::vector<std::size_t> best_fronts(const History& history, std::size_t count,
                                     std::uint64_t seed) {
  std::vector<std::size_t> places;
  std::ranges::copy_if(history.observed(), std::back_inserter(places),
                       [&](std::size_t place) { return history.is_comparable(place); });
  if (places.size() <= count) {
    return history.best(count, seed);
  }
  // Of equal rows the first is taken, so they are shuffled.
  Random random(seed);
  Rows rows;
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::swap(places[i], places[i + random.below(places.size() - i)]);
    rows.push_back(history.observations()[places[i]].outcome->losses);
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

}  // namespace

std::vector<std::size_t> choose_by_fronts(const History& history, std::size_t count,
                                          std::uint64_t seed) {
  std::vector<std::size_t> chosen = best_fronts(history, count, seed);
  std::erase_if(chosen, [&](std::size_t place) { return is_worst_everywhere(history, place); });
  return chosen;
}

}  // namespace rung::detail
