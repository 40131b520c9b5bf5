#include "rung/simulate.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <sstream>

#include "rung/rung.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Curve curve_of(const std::vector<double>& scores, Curve::End end = Curve::End::Whole) {
  Curve curve{.end = end};
  for (const double score : scores) {
    curve.results.push_back({{"score", score}});
  }
  return curve;
}

/// The last is the best, and starts worst.
std::vector<RecordedConfig> slow_starter() {
  return {{"a", {curve_of({5, 6, 7})}}, {"b", {curve_of({4, 5, 6})}}, {"c", {curve_of({0, 1, 9})}}};
}

SimulationOptions once_in_order() {
  return {.objective = maximize("score"), .repeats = 1, .shuffle = false};
}

TEST(Simulating, CountsStepsAndSecondsAndSaysWhetherTheBestWasKept) {
  SimulationOptions options = once_in_order();
  options.workers = 2;
  const SimulationReport all = simulate(Fifo(), slow_starter(), options);
  EXPECT_EQ(std::tie(all.best.mean, all.cost.mean, all.seconds.mean, all.kept_best),
            std::tuple(9, 9, 6, 1));
  const SimulationReport halved =
      simulate(AsyncHyperBand({.max_t = 3}), slow_starter(), once_in_order());
  EXPECT_EQ(std::tie(halved.best.mean, halved.cost.mean, halved.full_cost.mean, halved.kept_best),
            std::tuple(7, 5, 9, 0));
  EXPECT_THAT(halved.warnings, testing::IsEmpty());
  EXPECT_EQ(std::tie(halved.trace.front().cost, halved.trace.front().best.mean), std::tuple(3, 7));
}

TEST(Simulating, KeepsToConstraintsAndSaysWhenNoTrialWasJudged) {
  SimulationOptions options = once_in_order();
  options.constraints = {at_most("score", 8)};
  const SimulationReport report = simulate(MedianStopping(), slow_starter(), options);
  EXPECT_EQ(report.best.mean, 7);
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("grace_period")));
}

TEST(Simulating, ShufflesForEachRepeatAndFollowsTheSeed) {
  SimulationOptions options{.objective = maximize("score"), .repeats = 300};
  const SimulationReport report = simulate(AsyncHyperBand({.max_t = 3}), slow_starter(), options);
  // It survives only by coming first.
  EXPECT_NEAR(report.kept_best, 1.0 / 3, 0.08);
  EXPECT_NEAR(report.best.high - report.best.mean, 1.97 * 2 * std::sqrt(2.0 / 9 / 300), 0.01);
  EXPECT_EQ(simulate(AsyncHyperBand({.max_t = 3}), slow_starter(), options).cost.mean,
            report.cost.mean);
  options.seed = 1;
  EXPECT_NE(simulate(AsyncHyperBand({.max_t = 3}), slow_starter(), options).cost.mean,
            report.cost.mean);
}

TEST(Simulating, HasStragglersAndFailures) {
  SimulationOptions options{
      .objective = maximize("score"), .repeats = 400, .stragglers = 0.25, .slowdown = 5};
  EXPECT_NEAR(simulate(Fifo(), slow_starter(), options).seconds.mean, 9 * 2, 1.5);
  options = {.objective = maximize("score"),
             .repeats = 400,
             .failure_probability = 0.5,
             .max_failures = 1000};
  // Three heads in a row take 14 tosses, of which half are heads.
  EXPECT_NEAR(simulate(Fifo(), slow_starter(), options).cost.mean, 3 * 7, 1.5);
  options.checkpoint_iterations = 1;
  EXPECT_EQ(simulate(Fifo(), slow_starter(), options).cost.mean, 9);
  options.failure_probability = 1;
  options.repeats = 1;
  EXPECT_THAT(simulate(Fifo(), slow_starter(), options).warnings,
              ElementsAre(HasSubstr("no trial ended with a usable metric")));
}

TEST(Simulating, ConfirmsOnOtherSeedsAndJudgesOnTheRest) {
  const std::vector<RecordedConfig> configs{
      {"erratic", {curve_of({9}), curve_of({0}), curve_of({0}), curve_of({0})}},
      {"steady", std::vector(4, curve_of({5}))}};
  SimulationOptions options{.objective = maximize("score"), .repeats = 200};
  EXPECT_NEAR(simulate(Fifo(), configs, options).held_out.mean, 3.75, 0.4);
  options.confirm = {.top = 2, .repeats = 2};
  const SimulationReport confirmed = simulate(Fifo(), configs, options);
  EXPECT_EQ(std::tie(confirmed.held_out.mean, confirmed.cost.mean), std::tuple(5, 6));
  options.confirm.repeats = 4;
  EXPECT_REFUSED("number of seeds of the config 'erratic'", simulate(Fifo(), configs, options));
}

TEST(Simulating, RepeatsARealRunAndNeverExtrapolatesInSilence) {
  const AsyncHyperBand scheduler({.max_t = 9, .reduction_factor = 3});
  const auto train = [](const Config& config, Trial& trial) {
    while (trial.report(
        {{"score", config.get<double>("x") * static_cast<double>(trial.iteration() + 1)}})) {
      if (trial.id() == 0) {
        throw Error("it broke");
      }
    }
  };
  const Analysis real = run({.trainable = train,
                             .space = {{"x", uniform(0, 1)}},
                             .objective = maximize("score"),
                             .num_samples = 30,
                             .scheduler = scheduler,
                             .execution = {.max_concurrent = 1}});
  SimulationOptions options = once_in_order();
  options.max_failures = 0;
  const SimulationReport same = simulate(scheduler, curves_of(real), options);
  EXPECT_EQ(same.best.mean, real.best().last_result.get<double>("score"));
  EXPECT_EQ(same.cost.mean, same.full_cost.mean);
  EXPECT_EQ(same.cut_short, 0);

  const SimulationReport longer = simulate(Fifo(), curves_of(real), options);
  EXPECT_EQ(longer.cost.mean, same.cost.mean);
  EXPECT_EQ(longer.cut_short, 29);
  EXPECT_THAT(longer.warnings, ElementsAre(HasSubstr("cut short")));
}

TEST(Simulating, RefusesWhatItCannotJudge) {
  const PopulationBasedTraining mutating(
      {.perturbation_interval = 1, .hyperparam_mutations = {{"x", uniform(0, 1)}}});
  EXPECT_REFUSED("recorded curves cannot follow",
                 simulate(mutating, slow_starter(), once_in_order()));
  EXPECT_REFUSED("did you mean 'score'",
                 simulate(Fifo(), slow_starter(), {.objective = maximize("scor")}));
  EXPECT_REFUSED(
      "the number of configs, 3",
      simulate(Fifo(), slow_starter(), {.objective = maximize("score"), .num_samples = 4}));
  EXPECT_REFUSED("the number of configs", simulate(Fifo(), {}, once_in_order()));
}

TEST(Plotting, DrawsEachReportAndKeepsNamesAsText) {
  std::vector reports{simulate(Fifo(), slow_starter(), {.objective = maximize("score")}),
                      SimulationReport{.name = "<script>&\x01"}};
  std::ostringstream svg;
  write_plot(svg, reports, maximize("a<b"));
  EXPECT_THAT(svg.str(), testing::AllOf(HasSubstr(">FIFO<"), HasSubstr("&#60;script&#62;&#38;"),
                                        HasSubstr("a&#60;b"), HasSubstr("<polygon"),
                                        testing::Not(testing::ContainsRegex("nan|inf|\x01"))));
}

}  // namespace
}  // namespace rung
