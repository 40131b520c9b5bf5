#include <gmock/gmock.h>

#include "support/missing_package.hpp"
#include "support/python.hpp"

namespace rung::rl::detail::rig {
namespace {

TEST(AtariScreens, HaveEveryPixelOfGymnasiums) {
  const std::string python = test::python_named_by("RUNG_TEST_SIMULATORS_PYTHON");
  if (python.empty()) {
    test::skip_for_missing_package(
        "RUNG_TEST_SIMULATORS_PYTHON names no Python with the simulators");
    return;
  }
  // Little moves in Pong, River Raid scrolls, and Asteroids flickers.
  EXPECT_THAT(
      test::lines_from(python, "rl_simulators/compare_screens.py",
                       {"PongNoFrameskip-v4:grayscale", "RiverraidNoFrameskip-v4:grayscale",
                        "AsteroidsNoFrameskip-v4:grayscale", "AsteroidsNoFrameskip-v4:rgb"}),
      testing::ElementsAre("200", "200", "200", "200"));
}

}  // namespace
}  // namespace rung::rl::detail::rig
