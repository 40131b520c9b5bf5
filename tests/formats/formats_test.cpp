#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/unpack.hpp"
#include "rung/rung.hpp"
#include "support/child_process.hpp"
#include "support/file_text.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

class StoreFormatOne : public testing::TestWithParam<std::string> {
 protected:
  static int finish(const ScratchDir& dir) {
    return ChildProcess({RUNG_TEST_PROGRAM_DIR "/doomed_driver", GetParam(), dir.path()})
        .wait()
        .status;
  }
};

TEST_P(StoreFormatOne, OpensWholeAndResumesToTheEndOfAFreshRun) {
  const QuickDir old;
  unpack("store1_" + GetParam(), old.path());
  const Analysis opened = Analysis::open(old.path() / "walk");
  EXPECT_EQ(opened.end_reason(), EndReason::Cancelled);
  EXPECT_EQ(outcome_of(old.path() / "walk"), text_of(old.path() / "outcome.txt"));

  const QuickDir fresh;
  ASSERT_EQ(finish(fresh), 0);
  ASSERT_EQ(finish(old), 0);
  EXPECT_GT(Analysis::open(old.path() / "walk").trials().size(), opened.trials().size());
  EXPECT_EQ(outcome_of(old.path() / "walk", Checkpoints::Ignored),
            outcome_of(fresh.path() / "walk", Checkpoints::Ignored));
}

INSTANTIATE_TEST_SUITE_P(Formats, StoreFormatOne, testing::Values("Retries", "BlackBoxes"),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace rung::test
