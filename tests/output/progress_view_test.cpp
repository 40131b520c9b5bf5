#include "output/terminal/progress_view.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "output/terminal/terminal_text.hpp"

namespace rung::detail {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

std::vector<std::string> texts(const Lines& lines) {
  std::vector<std::string> all;
  for (const Line& line : lines) {
    all.push_back(line.text);
  }
  return all;
}

RunView example() {
  const TrialInfo first{.name = "first",
                        .config = {{"lr", 0.012345678}, {"opt/name", "損失"}, {"fixed", 1}},
                        .last_result = {{"training_iteration", 12}, {"loss", 0.25}, {"acc", 0.9}}};
  const TrialInfo second{.label = "ab_00001", .config = {{"lr", 1e-5}, {"fixed", 1}}};
  return {.name = "mlp",
          .dir = "out/mlp",
          .objective = minimize("loss"),
          .varied = {"lr", "opt"},
          .metrics = {"acc", "loss"},
          .progress = {.planned = 20,
                       .terminated = 4,
                       .errors = 1,
                       .running = {first, second},
                       .best = first,
                       .elapsed_seconds = 42.7,
                       .seconds_left = 124.2}};
}

TEST(ProgressView, WritesDurationsInTwoUnits) {
  EXPECT_EQ(duration_text(59.9), "59s");
  EXPECT_EQ(duration_text(60), "1m00s");
  EXPECT_EQ(duration_text(7620), "2h07m");
  EXPECT_EQ(duration_text(273600), "3d04h");
  EXPECT_EQ(duration_text(std::nan("")), "0s");
}

TEST(ProgressView, LinesUpTheTable) {
  EXPECT_THAT(
      texts(live_table(example(), {.columns = 90, .rows = 10})),
      ElementsAre(
          "mlp: 5/20 trials in 42s, about 2m05s left; 1 failed, 2 running  [#####...............]",
          "best loss 0.25, trial first: lr=0.01235 opt/name=損失",
          "  trial     iter  loss       acc        lr       opt/name",
          "  first     12    0.25       0.9        0.01235  損失",
          "  ab_00001  -     -          -          1e-05    -"));
}

TEST(ProgressView, LeavesOutWholeColumnsAndCountsRowsLeftOut) {
  RunView run = example();
  run.progress.running.resize(9);
  EXPECT_THAT(texts(live_table(run, {.columns = 42, .rows = 6})),
              ElementsAre("mlp: 5/20 trials in 42s, about 2m05s le...",
                          "best loss 0.25, trial first: lr=0.01235", "     opt/name=損失",
                          "  trial  iter  loss       acc", "  first  12    0.25       0.9",
                          "  and 8 more"));
}

TEST(ProgressView, FitsEveryArea) {
  RunView run = example();
  run.name = "実験\n実験実験実験実験実験実験実験実験";
  run.progress.running.resize(5, run.progress.running.front());
  for (std::size_t columns = 0; columns < 125; columns += 3) {
    for (std::size_t rows = 0; rows < 12; ++rows) {
      const Lines lines = live_table(run, {columns, rows});
      ASSERT_LE(lines.size(), rows);
      for (const Line& line : lines) {
        ASSERT_LE(display_width(line.text), columns) << line.text;
      }
    }
  }
}

TEST(ProgressView, ShowsReportedNumbersIfNoneWereChosen) {
  RunView run = example();
  run.objective = {};
  run.metrics = {};
  run.progress.best.reset();
  run.progress.running.front().last_result = {{"note", "x"}, {"reward", std::nan("")}};
  EXPECT_THAT(texts(live_table(run, {.columns = 30, .rows = 9})),
              ElementsAre(testing::_, "  trial     iter  reward", "  first     -     NaN",
                          "  ab_00001  -     -"));
}

TEST(ProgressView, SumsUpWithTheWholeConfig) {
  RunView run = example();
  run.progress.running.clear();
  run.progress.end_reason = EndReason::TimeBudget;
  EXPECT_THAT(texts(summary(run)),
              ElementsAre("mlp: 5/20 trials in 42s; 1 failed; ended: the time budget is spent",
                          "  best loss 0.25, trial first",
                          R"(  config {"fixed": 1, "lr": 0.012345678, "opt": {"name": "損失"}})",
                          "  stored in out/mlp"));
}

TEST(ProgressView, SaysHowToCarryOnOnlyIfThatIsPossible) {
  RunView run = example();
  run.progress.end_reason = EndReason::Cancelled;
  EXPECT_THAT(summary(run).front().text, EndsWith("cancelled"));
  EXPECT_EQ(summary(run).back().text, "  it can be resumed; it is stored in out/mlp");
  run.dir.clear();
  EXPECT_THAT(summary(run).back().text, HasSubstr("cannot be resumed"));
}

TEST(ProgressView, IndentsAndBoundsAnError) {
  TrialInfo trial{.name = "t", .num_failures = 2, .error = "one\ntwo\n"};
  EXPECT_THAT(texts(failure_notice(example(), trial)),
              ElementsAre("mlp: trial t failed (2 times): one", "  two"));
  trial.error = std::string(1000, '\n');
  EXPECT_EQ(failure_notice(example(), trial).size(), 13);
  trial.error = std::string(100'000, 'x');
  EXPECT_LT(failure_notice(example(), trial).at(0).text.size(), 4100);
}

}  // namespace
}  // namespace rung::detail
