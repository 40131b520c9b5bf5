#include "core/searchers/outliers.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace rung::detail {
namespace {

/// The first and the last of sorted, distinct values that no wide gap parts from the better ones.
/// It starts below the median, since most of a space may be penalised.
std::pair<std::size_t, std::size_t> ordinary_range(const std::vector<double>& values) {
  constexpr double widest_gap = 100;
  std::size_t first = values.size() / 8;
  std::size_t last = std::max(first + 1, values.size() / 3);
  const auto is_narrow_after = [&](std::size_t place) {
    return (values[place + 1] - values[place]) / widest_gap <= values[last] - values[first];
  };
  while (true) {
    if (last + 1 < values.size() && is_narrow_after(last)) {
      ++last;
    } else if (first > 0 && is_narrow_after(first - 1)) {
      --first;
    } else {
      return {first, last};
    }
  }
}

}  // namespace

std::vector<double> without_outliers(std::span<const double> losses) {
  // Halved, so that no difference overflows.
  std::vector<double> shares(losses.size());
  std::ranges::transform(losses, shares.begin(), [](double loss) { return loss / 2; });
  std::vector<double> values = shares;
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  if (values.size() < 2) {
    std::ranges::fill(shares, 0);
    return shares;
  }
  const auto [first, last] = ordinary_range(values);
  // The outliers on each side get so much room, where the rest have 1.
  constexpr double room = 0.5;
  const double below = first > 0 ? room : 0;
  const double above = last + 1 < values.size() ? room : 0;
  for (double& share : shares) {
    const auto place =
        static_cast<std::size_t>(std::ranges::lower_bound(values, share) - values.begin());
    if (place < first) {
      share = below * static_cast<double>(place) / static_cast<double>(first);
    } else if (place > last) {
      share =
          below + 1 +
          above * static_cast<double>(place - last) / static_cast<double>(values.size() - 1 - last);
    } else {
      share = below + (share - values[first]) / (values[last] - values[first]);
    }
    share /= below + 1 + above;
  }
  return shares;
}

}  // namespace rung::detail
