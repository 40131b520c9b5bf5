#include "rl/environments/observation_parts.hpp"

#include <gmock/gmock.h>

#include "support/refusal.hpp"

namespace rung::rl::detail {
namespace {

using testing::ElementsAre;

std::vector<float> listed(std::span<const float> numbers) {
  return {numbers.begin(), numbers.end()};
}

/// A number, a picture of 1 x 2 x 2 bytes, a pixel from -1 to 1, and another number.
Box two_cameras() {
  Box depth = box({-1}, {1});
  depth.insets = {{.shape = {1, 1, 1}, .has_reals = true}};
  return observation_tuple(
      {box({3}, {4}), pixels({1, 2, 2}), observation_tuple({depth, box({5}, {6})})});
}

TEST(ObservationParts, JoinsPicturesByChannelAndKeepsTheOtherNumbers) {
  const Box space = two_cameras();
  EXPECT_THAT(space.insets, ElementsAre(Inset{1, {1, 2, 2}}, Inset{5, {1, 1, 1}, true}));
  EXPECT_EQ(numbers_in(space), box({3, 5}, {4, 6}));
  ObservationParts parts(space);
  EXPECT_EQ(parts.picture(), (ImageShape{1, 2, 3}));
  const std::vector<float> rows{3, 10, 11, 20, 21, 0, 5, 4, 0, 0, 0, 0, -1, 6};
  EXPECT_THAT(listed(parts.picture_of(std::span(rows).first(7))),
              ElementsAre(10, 11, 127.5, 20, 21, 127.5));
  EXPECT_THAT(listed(parts.numbers_of(rows)), ElementsAre(3, 5, 4, 6));
}

TEST(ObservationParts, SeesInsetsThatWereDividedAsThoseThatWereNot) {
  for (const bool has_reals : {false, true}) {
    Box space = box({0, 0}, {255, 255});
    space.insets = {{.shape = {1, 2, 1}, .has_reals = has_reals}};
    ObservationParts parts(space);
    parts.check_levels(std::vector{0.5F, 1.0F}, "Rover");
    EXPECT_THAT(listed(parts.picture_of(std::vector{0.5F, 1.0F})), ElementsAre(127.5, 255));
    EXPECT_THAT(listed(parts.picture_of(std::vector{0.0F, 1.0F})), ElementsAre(0, 255));
    EXPECT_THAT(listed(parts.picture_of(std::vector{0.5F, 2.0F})), ElementsAre(0.5, 2));
  }
}

TEST(ObservationParts, TakesOneForWhiteWithoutBounds) {
  Box space = unbounded(2);
  space.insets = {{.shape = {1, 2, 1}, .has_reals = true}};
  EXPECT_THAT(listed(ObservationParts(space).picture_of(std::vector<float>{1, -2})),
              ElementsAre(255, -510));
}

TEST(ObservationParts, RefusesInsetsThatAreNotWithinTheObservation) {
  const auto check = [](Box space, std::vector<Inset> insets) {
    space.insets = std::move(insets);
    check_insets(space);
  };
  check(two_cameras(), {{3, {2, 2, 1}}});
  EXPECT_REFUSED("within", check(two_cameras(), {{4, {2, 2, 1}}}));
  EXPECT_REFUSED("within", check(two_cameras(), {{99, {1, 1, 1}}}));
  EXPECT_REFUSED("one after another", check(two_cameras(), {{1, {1, 2, 1}}, {2, {1, 1, 1}}}));
}

}  // namespace
}  // namespace rung::rl::detail
