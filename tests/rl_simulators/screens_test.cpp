#include <gmock/gmock.h>

#include "support/missing_package.hpp"
#include "support/python.hpp"

namespace rung::rl::detail::rig {
namespace {

TEST(AtariScreens, HaveEveryPixelOfTheEmulatorsGrey) {
  const std::string python = test::python_named_by("RUNG_TEST_SIMULATORS_PYTHON");
  if (python.empty()) {
    test::skip_for_missing_package(
        "RUNG_TEST_SIMULATORS_PYTHON names no Python with the simulators");
    return;
  }
  // Little moves in the first, the second scrolls, and the third flickers.
  EXPECT_THAT(test::lines_from(
                  python, "rl_simulators/compare_screens.py",
                  {"PongNoFrameskip-v4", "RiverraidNoFrameskip-v4", "AsteroidsNoFrameskip-v4"}),
              testing::ElementsAre("400", "400", "400"));
}

}  // namespace
}  // namespace rung::rl::detail::rig
