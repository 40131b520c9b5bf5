#include <gmock/gmock.h>

#include "flags.hpp"
#include "rung/analysis.hpp"
#include "support/captured_process.hpp"
#include "support/file_text.hpp"
#include "support/missing_package.hpp"
#include "support/scratch_dir.hpp"

namespace fashion {
namespace {

TEST(DemoPlugin, TunesFromTheFileThroughASegfault) {
  if (!std::filesystem::exists(Flags().data)) {
    rung::test::skip_for_missing_package("needs the package dataset-fashion-mnist");
    return;
  }
  const rung::test::ScratchDir dir;
  const std::string rung_program = RUNG_EXAMPLE_DIR "/rung";
  const rung::test::Captured ran =
      rung::test::CapturedProcess(
          {rung_program, "run", "-f", RUNG_EXAMPLE_FILE, "--plugin", RUNG_EXAMPLE_PLUGIN,
           "--config", "{images: 3000}", "--num-samples", "4", "--max-concurrent", "1"},
          {.dir = dir.path()})
          .wait();
  ASSERT_EQ(ran.status, 0) << ran;

  const auto analysis = rung::Analysis::open(dir.path() / "rung_results/fashion_mnist_file");
  EXPECT_EQ(analysis.trial(0).num_failures, 1);
  const std::vector<rung::Result> history = analysis.history(0);
  ASSERT_GE(history.size(), 2);
  EXPECT_EQ(history[0].attempt(), 1) << "the epoch before the crash is not run again";
  EXPECT_EQ(history[1].attempt(), 2);
  EXPECT_EQ(history[1].number("training_iteration"), 2);
  EXPECT_THAT(rung::test::text_of(analysis.dir(0) / "error.txt"),
              testing::AllOf(testing::HasSubstr("SIGSEGV"), testing::HasSubstr("on purpose")));
  EXPECT_GT(analysis.best().last_result.number("val_accuracy"), 0.7);
}

TEST(VideoPlugin, LearnsFromAFlatFileAndLeavesAGifForEachSummary) {
  const rung::test::ScratchDir dir;
  const std::string rung_program = RUNG_EXAMPLE_DIR "/rung";
  const rung::test::Captured ran =
      rung::test::CapturedProcess({rung_program, "run", "-f", RUNG_VIDEO_FILE, "--plugin",
                                   RUNG_VIDEO_PLUGIN, "--n_gpus", "0"},
                                  {.dir = dir.path()})
          .wait();
  ASSERT_EQ(ran.status, 0) << ran;

  const auto analysis = rung::Analysis::open(dir.path() / "rung_results/robonet");
  const std::vector<rung::Result> history = analysis.history(1);
  EXPECT_LT(history.back().get<double>("loss"), history.front().get<double>("loss") / 100);
  for (const char* file : {"media/rollout_100.gif", "media/rollout_200.gif"}) {
    EXPECT_THAT(rung::test::text_of(analysis.dir(1) / file), testing::StartsWith("GIF89a"));
  }
}

}  // namespace
}  // namespace fashion
