// What the page is given. tests/browser has what it makes of that.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/page_files.hpp"
#include "report/report_data.hpp"
#include "rung/rung.hpp"
#include "support/file_text.hpp"
#include "support/scratch_dir.hpp"

namespace rung::test {
namespace {

Analysis counted_down(std::int64_t trials, int steps) {
  const auto train = [=](const Config& config, Trial& trial) {
    for (int step = 1; step <= steps; ++step) {
      trial.report({{"loss", config.get<double>("x") - step}});
    }
  };
  return run({.trainable = train,
              .space = {{"x", uniform(0, 1)}},
              .objective = minimize("loss"),
              .num_samples = trials});
}

TEST(Report, ALongCurveIsThinnedAndKeepsItsEnds) {
  const Analysis analysis = counted_down(1, 1234);
  const Value data = detail::report_data(analysis, {});
  const auto curve = data.find("trials/0/curve")->as<std::vector<double>>();
  ASSERT_EQ(curve.size(), 2 * 500);
  EXPECT_EQ(curve.front(), 1);
  EXPECT_EQ(curve[curve.size() - 2], 1234);
  EXPECT_EQ(curve.back(), analysis.best().last_result.get<double>("loss"));
}

TEST(Report, ListsEveryTrialOfALargeExperimentAndDrawsTheBestAmongASample) {
  const Analysis analysis = counted_down(2500, 1);
  const Value data = detail::report_data(analysis, {});
  const Value::List& rows = data.find("trials")->items();
  ASSERT_EQ(rows.size(), 2500);
  const auto is_drawn = [](const Value& row) { return !row.find("curve")->is_null(); };
  EXPECT_THAT(std::ranges::count_if(rows, is_drawn),
              testing::AllOf(testing::Ge(1800), testing::Le(2000)));
  const std::vector<TrialId> ranking = analysis.ranking();
  for (std::size_t place = 0; place < 200; ++place) {
    EXPECT_TRUE(is_drawn(rows[static_cast<std::size_t>(ranking[place])]));
  }
}

TEST(Report, OfAnExperimentInMemoryHasItsImagesAndLeavesNoOtherFile) {
  if (detail::page::chart_library().empty()) {
    GTEST_SKIP() << "this build has no Chart.js";
  }
  const Value picture = png({.height = 1, .width = 1, .channels = 1, .pixels = {7}});
  const Analysis analysis =
      run({.trainable = [&](Trial& trial) { trial.report({{"seen", picture}}); }});
  const ScratchDir scratch;
  write_report(analysis, scratch.path() / "new/page.html");
  EXPECT_THAT(text_of(scratch.path() / "new/page.html"), testing::HasSubstr(picture.text()));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path() / "new"), {}), 1);
  EXPECT_THROW(write_report(analysis, "/dev/full"), StorageError);
}

}  // namespace
}  // namespace rung::test
