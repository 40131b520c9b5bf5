#include "rung/version.hpp"

#include <gmock/gmock.h>

#include <string>

namespace rung {
namespace {

TEST(Version, HasThreeParts) {
  EXPECT_THAT(std::string(version()), testing::MatchesRegex(R"([0-9]+\.[0-9]+\.[0-9]+)"));
}

}  // namespace
}  // namespace rung
