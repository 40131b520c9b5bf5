// Several objectives, constraints, and confirming the winner.

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "rung/rung.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"
#include "tools/conformance/made_up_trials.hpp"
#include "tools/conformance/rehearsal.hpp"

namespace rung::rig {
namespace {

using testing::ElementsAre;

TEST(Goals, TheFrontHasWhatIsFeasibleAndUnbeaten) {
  const test::QuickDir dir;
  StudyOptions options{.objective = minimize("loss"),
                       .other_objectives = {maximize("speed")},
                       .constraints = {at_most("size", 5)},
                       .storage = {.local_dir = dir.path(), .resume = true}};
  Study study(options);
  const double nan = std::nan("");
  const std::vector<std::array<double, 3>> rows{{3, 9, 1},     {1, 2, 5},    {2, 2, 0},
                                                {0, 99, 6},    {2, 5, 2},    {2, 5, 3},
                                                {1.5, nan, 9}, {0, 99, nan}, {4, 9, 0}};
  for (const auto& [loss, speed, size] : rows) {
    study.tell(study.ask().value().id, {{"loss", loss}, {"speed", speed}, {"size", size}});
  }
  study.tell(study.ask().value().id, {{"loss", 0}, {"speed", 99}});
  EXPECT_EQ(study.progress().best.value().id, 1);
  study.finish();

  const Analysis analysis = Analysis::open(dir.path() / "default");
  EXPECT_THAT(analysis.pareto_front(), ElementsAre(1, 4, 5, 0));
  EXPECT_THAT(analysis.pareto_front({minimize("size"), minimize("loss"), maximize("speed")}),
              ElementsAre(2, 8, 0, 4, 1));
  EXPECT_EQ(analysis.best().id, 1);
  options.constraints = {at_most("size", 6)};
  EXPECT_REFUSED("'constraints' was", Study(options));
}

TEST(Goals, ThatMakeNoSenseAreRefusedAndThoseThatNoneMeetsAreNamed) {
  EXPECT_REFUSED("no other objective has",
                 Study({.objective = minimize("a"), .other_objectives = {maximize("a")}}));
  EXPECT_REFUSED("constraints.a is [2.0, 1.0]; it must be a min, and a max that is not below it",
                 Study({.constraints = {{"a", 2, 1}}}));
  EXPECT_REFUSED("confirm needs an objective", Study({.confirm = {.top = 1}}));
  const Analysis analysis =
      run({.trainable = [](const Config&) { return Result{{"loss", 1}, {"size", 1}}; },
           .objective = minimize("loss"),
           .constraints = {at_least("sise", 0)}});
  EXPECT_THAT([&] { analysis.best(); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("meets the constraints")));
  EXPECT_THAT(analysis.warnings(), ElementsAre(testing::HasSubstr("did you mean 'size'"),
                                               testing::HasSubstr("there is no best trial")));
}

/// Trial 0 is lucky, and trial 3 would be best but for failing on other seeds.
Experiment with_luck() {
  const auto train = [](const Config& config, Trial& trial) {
    const int quality = config.get<int>("quality");
    if (quality == 8 && trial.id() > 3 && trial.id() % 2 == 0) {
      throw Error("it broke");
    }
    const auto wobble = static_cast<double>(trial.id() / 3 % 2);
    while (trial.report({{"score", trial.id() == 0 ? 99 : quality + wobble}})) {
    }
  };
  return {.trainable = train,
          .space = {{"quality", grid({1, 0, 5, 8})}},
          .objective = maximize("score"),
          .scheduler = AsyncHyperBand({.max_t = 3, .grace_period = 3}),
          .confirm = {.top = 3, .repeats = 4}};
}

TEST(Confirming, PicksByFreshSeedsAndGivesTheInterval) {
  const Analysis analysis = run(with_luck());
  ASSERT_EQ(analysis.trials().size(), 4 + 12);
  EXPECT_THAT(analysis.ranking(), ElementsAre(2, 0, 3, 1));
  const std::vector<Confirmation> confirmed = analysis.confirmations();
  EXPECT_THAT(confirmed[0].repeats, ElementsAre(6, 9, 12, 15));
  // 5, 6, 5, 6: the deviation is 0.57735, and Student's factor 3.18245.
  EXPECT_EQ(confirmed[0].metric.mean, 5.5);
  EXPECT_NEAR(confirmed[0].metric.low, 5.5 - 0.918693, 1e-5);
  EXPECT_NEAR(confirmed[0].metric.high, 5.5 + 0.918693, 1e-5);
  EXPECT_EQ(confirmed[2].num_failures, 2);

  std::set<std::uint32_t> seeds;
  for (const TrialInfo& trial : analysis.trials()) {
    seeds.insert(trial.seed);
    EXPECT_EQ(trial.config, analysis.trial(trial.repeat_of.value_or(trial.id)).config);
    EXPECT_EQ(trial.last_result.step(), trial.status == TrialStatus::Error ? 0 : 3);
  }
  EXPECT_EQ(seeds.size(), 16);
}

TEST(Confirming, CanBeAskedForAfterwardsAndAddsOnlyWhatIsMissing) {
  const test::QuickDir dir;
  Experiment experiment = with_luck();
  experiment.storage = {.local_dir = dir.path(), .resume = true};
  experiment.confirm = {};
  EXPECT_EQ(run(experiment).best().id, 0);
  experiment.confirm = {.top = 3, .repeats = 1};
  EXPECT_EQ(run(experiment).trials().size(), 7);
  experiment.confirm.repeats = 4;
  run(experiment);
  const RunHandle again = start(experiment);
  EXPECT_EQ(again.wait().trials().size(), 16);
  EXPECT_EQ(Analysis::open(dir.path() / "default").best().id, 2);
}

TEST(Confirming, GivesWayToABetterTrialThatCameLater) {
  for (const double later : {0.0, 9.0}) {
    const test::QuickDir dir;
    StudyOptions options{.objective = minimize("loss"),
                         .num_samples = 1,
                         .confirm = {.top = 1, .repeats = 2},
                         .storage = {.local_dir = dir.path(), .resume = true}};
    for (Study first(options); const std::optional<Assignment> trial = first.ask();) {
      first.tell(trial->id, 5);
    }
    options.num_samples = 2;
    options.confirm = {};
    Study second(options);
    second.tell(second.ask().value().id, later);
    EXPECT_EQ(second.finish().best().id, later == 0 ? 3 : 0);
    EXPECT_EQ(second.progress().best.value().id, later == 0 ? 3 : 0);
    EXPECT_EQ(second.progress().confirmation.has_value(), later != 0);
  }
}

TEST(Goals, ThatComeToNothingAreWarnedOf) {
  const auto warnings_of = [](StudyOptions options) {
    options.objective = minimize("loss");
    options.num_samples = 1;
    Study study(std::move(options));
    while (const std::optional<Assignment> trial = study.ask()) {
      study.tell(trial->id, trial->repeat_of ? std::nan("") : 1);
    }
    return study.finish().warnings();
  };
  EXPECT_THAT(warnings_of({.confirm = {.top = 1}}),
              ElementsAre(testing::HasSubstr("not confirmed")));
  EXPECT_THAT(warnings_of({.constraints = {at_most("loss", 0)}}),
              ElementsAre(testing::HasSubstr("within the constraints")));
  EXPECT_THAT(warnings_of({.searcher = Tpe(), .warm_start = {TrialInfo()}}),
              ElementsAre(testing::HasSubstr("warm_start is passed over")));
}

TEST(Confirming, AStudyHandsOutTheRepeatsOnceAllElseIsTold) {
  Study study({.objective = minimize("loss"),
               .num_samples = 2,
               .searcher = Tpe(),
               .confirm = {.top = 1, .repeats = 2}});
  study.tell(study.ask().value().id, 2);
  const TrialId last = study.ask().value().id;
  EXPECT_EQ(study.ask(), std::nullopt);
  EXPECT_FALSE(study.is_exhausted());
  study.tell(last, 1);
  while (const std::optional<Assignment> repeat = study.ask()) {
    EXPECT_EQ(repeat->repeat_of, last);
    study.tell(repeat->id, 7);
  }
  EXPECT_TRUE(study.is_exhausted());
  EXPECT_THAT(study.finish().confirmations().at(0).repeats, ElementsAre(2, 3));
  EXPECT_EQ(study.progress().confirmation.value().metric.mean, 7);
}

TEST(Confirming, ResumesExactlyAfterAKillAtAnyMoment) {
  const Experiment experiment{.space = detail::mixed_space(),
                              .objective = minimize("loss"),
                              .num_samples = 6,
                              .scheduler = HyperBand({.max_t = 3}),
                              .searcher = Tpe({.n_initial_points = 2}),
                              .confirm = {.top = 2, .repeats = 2},
                              .failures = {.max_failures = 1}};
  const detail::Scenario scenario{
      .plan = detail::simulated_plan(experiment, {.is_function = false}),
      .workload = detail::made_up_trials(experiment.objective, 9, {.failures = true}),
      .max_calls = 1000};
  const detail::Recording whole = detail::rehearse(scenario);
  EXPECT_THAT(detail::story_of(whole),
              testing::Contains(testing::StartsWith("trial 9 is created")));
  for (std::size_t calls = 1; calls < whole.size(); ++calls) {
    const detail::Recording resumed =
        detail::rehearse(scenario, detail::rehearse(scenario, {}, calls));
    ASSERT_EQ(detail::first_difference(detail::story_of(whole), detail::story_of(resumed)),
              std::nullopt)
        << calls;
  }
}

}  // namespace
}  // namespace rung::rig
