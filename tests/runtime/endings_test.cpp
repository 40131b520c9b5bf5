// What is left of a trial or a run that did not take the straight road.

#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "runtime/rig.hpp"
#include "runtime/scripted_scheduler.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Endings, ATrialThatIsStoppedInMidStepStillGetsItsLastFiles) {
  Tally waiting;
  const auto step = [&](Trial& trial, int count) {
    if (trial.id() == 1) {
      waiting.await();
    } else if (count == 3) {
      waiting.add();
      await_stop(trial);
    }
    return Result{{"done", trial.id() == 1 && count == 2}};
  };
  const Analysis analysis =
      run({.trainable = stepper(step),
           .num_samples = 2,
           .scheduler = Scripted({.after_result = act_at(1, 1, {SchedulerAction::stop(0)})}),
           .checkpoints = {.at_end = true, .exports = {Export::Model}},
           .execution = on_cpus(2)});
  EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::Scheduler);
  EXPECT_EQ(analysis.trial(0).last_result.step(), 2);
  EXPECT_THAT(saved_counts(analysis), ElementsAre(3));
  EXPECT_EQ(count_in(analysis.dir(0) / "export" / "model"), -30);
}

TEST(Endings, ATrialThatDoesNotLoadItsCheckpointStartsOverWithAWarning) {
  struct OnlySaves final : Forgetful {
    void save(const std::filesystem::path& dir) override { saver_of(count_)(dir); }
  };
  const auto never_looks = [](Trial& trial) {
    for (int count = 1; trial.report({{"count", count}}, saver_of(count)); ++count) {
    }
  };
  const auto yield_at_two = [](const TrialInfo&, const Result& result, const TrialBoard&) {
    return result.step() == 2 ? Decision::Yield : Decision::Continue;
  };
  for (const AnyTrainable& forgetful : {trainable<OnlySaves>(), AnyTrainable(never_looks)}) {
    const Analysis analysis = run({.trainable = forgetful,
                                   .scheduler = Scripted({.decide = yield_at_two}),
                                   .stop = after_steps(4)});
    EXPECT_EQ(analysis.trial(0).num_failures, 0);
    EXPECT_THAT(column(analysis.history(0), "count"), ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(analysis.warnings(), ElementsAre(HasSubstr("did not load its checkpoint")));
  }
}

TEST(Endings, AHistoryEndsWithTheLastResultThoughAFailedAttemptGotFurther) {
  const auto step = [](Trial& trial, int count) {
    if (count == 6) {
      throw std::runtime_error("diverged");
    }
    return Result{{"done", trial.attempt() == 2 && count == 2}};
  };
  const test::ScratchDir scratch;
  for (const std::filesystem::path& local_dir : {std::filesystem::path(), scratch.path()}) {
    const Analysis analysis = run({.trainable = stepper(step),
                                   .failures = {.max_failures = 1},
                                   .storage = {.local_dir = local_dir}});
    EXPECT_THAT(column(analysis.history(0), "done"), ElementsAre(false, true));
  }
  std::ifstream log(Analysis::open(scratch.path() / "default").dir(0) / "result.json");
  EXPECT_EQ(std::count(std::istreambuf_iterator<char>(log), {}, '\n'), 2);
}

TEST(Endings, ResultsCanBeRescuedAfterTheSchedulerHasThrown) {
  const auto throw_at_three = [](const TrialInfo& /*trial*/, const Result& result) -> Actions {
    return result.step() == 3 ? throw Oops() : Actions();
  };
  const RunHandle handle =
      start({.trainable = stepper(), .scheduler = Scripted({.after_result = throw_at_three})});
  EXPECT_THROW(handle.wait(), Oops);
  EXPECT_THAT(column(handle.snapshot().history(0), "count"), ElementsAre(1, 2));
}

TEST(Endings, FinishingAStudyGivesItsLastWarningsAndFreesItsDirectory) {
  const test::ScratchDir scratch;
  const StudyOptions options{.space = {{"x", uniform(0, 1)}},
                             .storage = {.local_dir = scratch.path(), .resume = true}};
  Study study(options);
  study.tell(study.ask().value().id, 1);
  EXPECT_THAT(study.finish().warnings(), ElementsAre(HasSubstr("'x' is varied")));
  EXPECT_EQ(study.finish().trials().size(), 1);
  EXPECT_THROW(study.ask(), Error);
  EXPECT_EQ(Study(options).progress().terminated, 1);
}

TEST(Endings, FinishingAStudyThrowsWhatACallbackThrewLate) {
  struct Late final : Callback {
    void on_run_end(RunContext& /*run*/, const Progress& /*progress*/) override { throw Oops(); }
  };
  Study study({.callbacks = {std::make_shared<Late>()}});
  EXPECT_THROW(study.finish(), Oops);
}

}  // namespace
}  // namespace rung::rig
