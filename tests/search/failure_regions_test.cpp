#include "core/searchers/failure_regions.hpp"

#include <gmock/gmock.h>

namespace rung::detail {
namespace {

TEST(FailureRegions, FindTheCornerInWhichTrialsFail) {
  const UnitCube cube({{"a", uniform(0, 1)}, {"b", uniform(0, 1)}, {"c", choice({"x", "y"})}}, 0);
  const std::vector<Point> sound{{0.9, 0.1, 0},  {0.1, 0.9, 1}, {0.95, 0.4, 1},
                                 {0.4, 0.95, 0}, {0.1, 0.1, 0}, {0.1, 0.1, 1}};
  const std::vector<Point> failed{{0.6, 0.6, 0}, {0.7, 0.9, 1}, {0.9, 0.7, 1}, {0.8, 0.8, 0}};
  const FailureRegions regions(cube, sound, failed);
  EXPECT_EQ(regions.evidence_against({0.99, 0.65, 0}), 4);
  EXPECT_EQ(regions.evidence_against({0.55, 0.99, 1}), 0);
  for (const Point& point : sound) {
    EXPECT_EQ(regions.evidence_against(point), 0);
  }
  EXPECT_EQ(FailureRegions(cube, sound, {}).evidence_against(failed[0]), 0);
}

}  // namespace
}  // namespace rung::detail
