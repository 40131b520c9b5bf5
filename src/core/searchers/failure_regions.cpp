#include "core/searchers/failure_regions.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <functional>

namespace rung::detail {

FailureRegions::FailureRegions(const UnitCube& cube, std::span<const Point> sound,
                               std::span<const Point> failed) {
  constexpr std::size_t most_points = 256;
  constexpr std::size_t most_regions_of_corner = 8;
  using Members = std::bitset<most_points>;
  failed = failed.first(std::min(failed.size(), most_points));
  sound = sound.first(std::min(sound.size(), most_points));
  const auto members = [](const std::vector<Side>& sides, std::span<const Point> points) {
    std::vector<Members> found(sides.size());
    for (std::size_t side = 0; side < sides.size(); ++side) {
      for (std::size_t i = 0; i < points.size(); ++i) {
        found[side][i] = sides[side].holds(points[i]);
      }
    }
    return found;
  };
  struct Candidate {
    Side one;
    Side other;
    /// Its failures that no chosen region holds.
    Members left;
  };
  const auto count_left = [](const Candidate& candidate) { return candidate.left.count(); };
  std::vector<Candidate> candidates;
  for (const Point& corner : failed) {
    const std::vector<Side> sides = sides_from(cube, corner);
    const std::vector<Members> sound_on = members(sides, sound);
    const std::vector<Members> failed_on = members(sides, failed);
    std::vector<Candidate> own;
    for (std::size_t one = 0; one < sides.size(); ++one) {
      for (std::size_t other = one; other < sides.size(); ++other) {
        if ((sound_on[one] & sound_on[other]).none()) {
          own.push_back({sides[one], sides[other], failed_on[one] & failed_on[other]});
        }
      }
    }
    std::ranges::stable_sort(own, std::greater(), count_left);
    own.resize(std::min(own.size(), most_regions_of_corner));
    candidates.insert(candidates.end(), own.begin(), own.end());
  }
  // Each failure counts once, or it would also condemn the regions that it lies in by chance.
  while (!candidates.empty()) {
    const Candidate best = *std::ranges::max_element(candidates, {}, count_left);
    regions_.push_back({best.one, best.other, best.left.count()});
    for (Candidate& candidate : candidates) {
      candidate.left &= ~best.left;
    }
    std::erase_if(candidates, [](const Candidate& candidate) { return candidate.left.none(); });
  }
}

std::vector<FailureRegions::Side> FailureRegions::sides_from(const UnitCube& cube,
                                                             const Point& corner) {
  std::vector<Side> sides;
  for (std::size_t axis = 0; axis < corner.size(); ++axis) {
    const double at = corner[axis];
    if (!is_used(at)) {
      continue;
    }
    if (cube.axes()[axis].is_choice()) {
      sides.push_back({.axis = axis, .low = at, .high = at});
    } else {
      sides.push_back({.axis = axis, .low = at, .high = HUGE_VAL});
      sides.push_back({.axis = axis, .low = -HUGE_VAL, .high = at});
    }
  }
  return sides;
}

std::size_t FailureRegions::evidence_against(const Point& point) const {
  const auto found = std::ranges::find_if(regions_, [&](const Region& region) {
    return region.one.holds(point) && region.other.holds(point);
  });
  return found != regions_.end() ? found->failures : 0;
}

}  // namespace rung::detail
