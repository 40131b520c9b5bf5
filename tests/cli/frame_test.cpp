#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/rung_command.hpp"
#include "rung/version.hpp"

namespace rung::test {
namespace {

TEST(CommandLine, PrintsItsVersion) {
  const Captured version = run_rung({"--version"});
  EXPECT_EQ(version.status, 0);
  EXPECT_EQ(version.out, "rung " RUNG_VERSION "\n");
  EXPECT_EQ(version.err, "");
}

}  // namespace
}  // namespace rung::test
