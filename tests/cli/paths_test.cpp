#include <gmock/gmock.h>

#include "cli/run_rig.hpp"

namespace rung::test {
namespace {

using OddPaths = RunRig;

TEST_F(OddPaths, OneThatIsNotUtf8IsSavedToAndListedWithoutLoss) {
  const std::string script =
      R"(d=$RUNG_TRIAL_DIR/s; mkdir "$d"; echo "RUNG {\"n\": 1, \"checkpoint\": \"$d\"}")";
  ASSERT_TRUE(ended(run({"--local-dir", "é\xE9", "--", "sh", "-c", script}), 0));
  const Captured listed =
      CapturedProcess({RUNG_TEST_PROGRAM_DIR "/rung", "ls", "é\xE9/default", "--json"},
                      {.dir = dir_.path()})
          .wait();
  const std::string start = '"' + dir_.path().string() + "/é\\udce9/default/";
  EXPECT_THAT(listed.out, testing::HasSubstr("\"dir\": " + start));
  EXPECT_THAT(listed.out, testing::HasSubstr("\"path\": " + start));
}

}  // namespace
}  // namespace rung::test
