// What a spent time budget does to workers that do not leave.

#include <gmock/gmock.h>

#include "process/worker_rig.hpp"
#include "runtime/rig.hpp"
#include "session/grace.hpp"
#include "support/file_text.hpp"
#include "support/patience.hpp"
#include "support/processes.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Runs it with a budget that lets it get as far as its hang.
Analysis run_into_hang(const std::string& trainable, StopOptions stop = {}) {
  Experiment experiment = in_worker(trainable);
  experiment.space = {{"fault", "hang"}};
  experiment.storage.logs.stderr_file = "stderr";
  experiment.checkpoints.every_iterations = 2;
  experiment.stop = std::move(stop);
  experiment.stop.budget_grace_seconds = 0.01;
  std::optional<Analysis> analysis;
  EXPECT_TRUE(test::holds_with_enough_time(0.25, [&](double seconds) {
    experiment.stop.time_budget_seconds = seconds;
    analysis = run(experiment);
    return !analysis->trials().empty() &&
           test::text_of(analysis->dir(0) / "stderr") == "about to hang\n";
  }));
  return analysis.value();
}

void expect_ended_by_budget(const Analysis& analysis) {
  EXPECT_EQ(analysis.end_reason(), EndReason::TimeBudget);
  EXPECT_EQ(analysis.trial(0).status, TrialStatus::Terminated);
  EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::TimeBudget);
  EXPECT_EQ(analysis.trial(0).num_failures, 0);
  EXPECT_FALSE(test::is_running(analysis.trial(0).last_result.get<std::int64_t>("pid")));
}

TEST(SpentBudget, KillsAHungWorkerAndLosesOnlyItsStep) {
  const Analysis analysis = run_into_hang("faulty");
  expect_ended_by_budget(analysis);
  EXPECT_THAT(column(analysis.history(0), "count"), ElementsAre(1, 2));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(2));
  EXPECT_THAT(analysis.warnings(), Contains(HasSubstr("killed, as it was still busy")));
}

TEST(SpentBudget, KillsAWorkerThatHangsInItsSave) {
  const Analysis analysis = run_into_hang("faulty_save");
  expect_ended_by_budget(analysis);
  EXPECT_THAT(saved_counts(analysis), IsEmpty());
  EXPECT_THAT(analysis.warnings(), Contains(HasSubstr("killed, as it was still saving")));
}

TEST(SpentBudget, LeavesTheEndingOfATrialThatHangsAfterItsLastStep) {
  const Analysis analysis = run_into_hang("faulty_end", after_steps(1));
  EXPECT_EQ(analysis.trial(0).status, TrialStatus::Terminated);
  EXPECT_NE(analysis.trial(0).stop_reason, StopReason::Failed);
  EXPECT_EQ(analysis.history(0).size(), 1);
  EXPECT_THAT(analysis.warnings(), Contains(HasSubstr("after the last step of trial")));
}

TEST(SpentBudget, WaitsForAStepThatIsKnownToBeLong) {
  EXPECT_TRUE(test::holds_with_enough_time(0.4, [](double seconds) {
    Experiment experiment = in_worker("slow");
    experiment.space = {{"step", seconds}};
    experiment.stop = {.time_budget_seconds = 1.5 * seconds, .budget_grace_seconds = 1e-6};
    const Analysis analysis = run(experiment);
    return !analysis.trials().empty() && analysis.history(0).size() == 2;
  }));
}

TEST(SpentBudget, WaitsLongerForASaveThanForAStep) {
  EXPECT_TRUE(test::holds_with_enough_time(0.2, [](double seconds) {
    Experiment experiment = in_worker("slow");
    experiment.space = {{"save", 4 * seconds}};
    experiment.checkpoints.every_iterations = 1;
    experiment.stop = {.time_budget_seconds = seconds, .budget_grace_seconds = seconds};
    const Analysis analysis = run(experiment);
    return !analysis.trials().empty() && !analysis.trial(0).checkpoints.empty();
  }));
}

TEST(Grace, IsTwiceTheLongestSuchWorkIfThatIsMoreThanTheLeast) {
  using enum detail::Grace::Work;
  detail::Grace grace(30);
  grace.note(Step, 14);
  grace.note(Save, 100);
  EXPECT_EQ(grace.seconds_for(Step), 30);
  EXPECT_EQ(grace.seconds_for(Save), 300);
  grace.note(Step, 600);
  grace.note(Step, 1);
  grace.note(Save, 200);
  EXPECT_EQ(grace.seconds_for(Step), 1200);
  EXPECT_EQ(grace.seconds_for(Save), 400);
}

}  // namespace
}  // namespace rung::rig
