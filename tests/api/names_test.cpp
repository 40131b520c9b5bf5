#include <gmock/gmock.h>

#include <string>

#include "rung/progress.hpp"
#include "rung/scheduler.hpp"
#include "rung/version.hpp"

namespace rung {
namespace {

TEST(Names, StatusesAreSpeltAsInRay) {
  EXPECT_EQ(to_string(TrialStatus::Pending), "PENDING");
  EXPECT_EQ(to_string(TrialStatus::Running), "RUNNING");
  EXPECT_EQ(to_string(TrialStatus::Paused), "PAUSED");
  EXPECT_EQ(to_string(TrialStatus::Terminated), "TERMINATED");
  EXPECT_EQ(to_string(TrialStatus::Error), "ERROR");
}

TEST(Names, TablesLineUpWithTheirEnumerations) {
  EXPECT_EQ(to_string(StopReason::Completed), "completed");
  EXPECT_EQ(to_string(StopReason::Failed), "failed");
  EXPECT_EQ(to_string(Decision::Continue), "CONTINUE");
  EXPECT_EQ(to_string(Decision::Yield), "YIELD");
  EXPECT_EQ(to_string(EndReason::Finished), "finished");
  EXPECT_EQ(to_string(EndReason::Aborted), "aborted");
}

TEST(Names, VersionHasThreeParts) {
  EXPECT_THAT(std::string(version()), testing::MatchesRegex(R"([0-9]+\.[0-9]+\.[0-9]+)"));
}

}  // namespace
}  // namespace rung
