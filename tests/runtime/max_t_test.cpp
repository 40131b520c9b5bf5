// How long trials run if the scheduler is given no `max_t`.

#include <gmock/gmock.h>

#include "runtime/rig.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class UnsetMaxT : public testing::TestWithParam<AnyScheduler> {
 protected:
  static Experiment with(AnyTrainable trainable) {
    return {.trainable = std::move(trainable),
            .objective = maximize("count"),
            .num_samples = 2,
            .scheduler = GetParam(),
            .execution = on_cpus(1)};
  }
};

TEST_P(UnsetMaxT, IsTheStopCriterionsBound) {
  Experiment experiment = with(stepper());
  experiment.stop = after_steps(130);
  const TrialInfo best = run(experiment).best();
  EXPECT_EQ(best.last_result.step(), 130);
  EXPECT_EQ(best.stop_reason, StopReason::Threshold);
}

TEST_P(UnsetMaxT, LetsAFunctionRunToItsEnd) {
  const auto train = [](Trial& trial) {
    int count = trial.restore_dir() ? count_in(*trial.restore_dir()) : 0;
    for (++count; count <= 130 && trial.report({{"count", count}}, saver_of(count));) {
      ++count;
    }
  };
  EXPECT_EQ(run(with(train)).best().last_result.step(), 130);
}

TEST_P(UnsetMaxT, StillEndsAClassThatNothingElseWould) {
  Experiment experiment = with(stepper());
  experiment.num_samples = 12;
  const Analysis analysis = run(experiment);
  EXPECT_EQ(analysis.best().stop_reason, StopReason::MaxT);
  EXPECT_THAT(analysis.warnings(), ElementsAre(HasSubstr("without max_t")));
}

TEST_P(UnsetMaxT, AllowsAResumeWithALaterStop) {
  const test::QuickDir dir;
  Experiment experiment = with(stepper());
  experiment.storage = {.local_dir = dir.path(), .resume = true, .logs = LogOptions::none()};
  experiment.stop = after_steps(4);
  experiment.num_samples = 6;
  run(experiment);
  experiment.stop = after_steps(6);
  experiment.num_samples = 12;
  EXPECT_EQ(run(experiment).end_reason(), EndReason::Finished);
}

INSTANTIATE_TEST_SUITE_P(Halving, UnsetMaxT,
                         testing::Values(AsyncHyperBand(), PromotingHyperBand(), HyperBand()),
                         [](const auto& each) { return each.param.make()->name(); });

}  // namespace
}  // namespace rung::rig
