// The two forms of successive halving that pause.

#include <cmath>
#include <cstdlib>
#include <span>

#include "rung/conformance.hpp"
#include "rung/rung.hpp"
#include "schedulers/simulated.hpp"
#include "support/refusal.hpp"
#include "tools/conformance/made_up_trials.hpp"

namespace rung::rig {
namespace {

using testing::ElementsAre;
using testing::Pair;

double by_id(const TrialInfo& trial, std::int64_t /*iteration*/) {
  return static_cast<double>(trial.id);
}

Score listed(std::vector<double> scores) {
  return [scores = std::move(scores)](const TrialInfo& trial, std::int64_t /*iteration*/) {
    return scores.at(static_cast<std::size_t>(trial.id));
  };
}

/// How many of the trials from `first` on got how far.
std::map<std::int64_t, int> tally(const std::vector<std::int64_t>& lengths, std::size_t first,
                                  std::size_t count) {
  std::map<std::int64_t, int> found;
  for (const std::int64_t length : std::span(lengths).subspan(first, count)) {
    ++found[length];
  }
  return found;
}

TEST(HyperBand, HasRaysBracketsWithAnyNumberOfWorkers) {
  for (const std::int64_t workers : {1, 7, 200}) {
    const auto lengths =
        lengths_of(simulated({.num_samples = 148, .scheduler = HyperBand()}, by_id, workers));
    EXPECT_THAT(tally(lengths, 0, 5), ElementsAre(Pair(81, 5)));
    EXPECT_THAT(tally(lengths, 5, 8), ElementsAre(Pair(27, 5), Pair(81, 3)));
    EXPECT_THAT(tally(lengths, 13, 15), ElementsAre(Pair(9, 10), Pair(27, 3), Pair(81, 2)));
    EXPECT_THAT(tally(lengths, 28, 34),
                ElementsAre(Pair(3, 22), Pair(9, 8), Pair(27, 2), Pair(81, 2)));
    EXPECT_THAT(tally(lengths, 62, 81),
                ElementsAre(Pair(1, 54), Pair(3, 18), Pair(9, 6), Pair(27, 2), Pair(81, 1)));
    EXPECT_EQ(lengths[142], 81);
    EXPECT_THAT(tally(lengths, 143, 5), ElementsAre(Pair(81, 5)));
  }
}

TEST(HyperBand, LosesNeitherStepsNorBracketsToRounding) {
  const auto hundred =
      lengths_of(simulated({.num_samples = 143, .scheduler = HyperBand({.max_t = 100})}, by_id));
  EXPECT_THAT(tally(hundred, 62, 81),
              ElementsAre(Pair(1, 54), Pair(3, 18), Pair(11, 6), Pair(33, 2), Pair(100, 1)));
  const auto sevens = lengths_of(simulated(
      {.num_samples = 63, .scheduler = HyperBand({.max_t = 49, .reduction_factor = 7})}, by_id));
  EXPECT_THAT(tally(sevens, 14, 49), ElementsAre(Pair(1, 42), Pair(7, 6), Pair(49, 1)));
}

TEST(HyperBand, CutsNanEvenWhereThereIsRoomAndKeepsTheLaterOfEquals) {
  // The second bracket takes five, and keeps two.
  const HyperBand scheduler({.max_t = 9});
  const double nan = std::nan("");
  EXPECT_THAT(
      lengths_of(simulated({.num_samples = 5, .scheduler = scheduler}, listed({0, 0, 0, nan, -9}))),
      ElementsAre(9, 9, 9, 3, 9));
  EXPECT_THAT(lengths_of(simulated({.num_samples = 8, .scheduler = scheduler},
                                   listed({0, 0, 0, 1, 2, nan, 1, 0}))),
              ElementsAre(9, 9, 9, 3, 9, 3, 9, 3));
}

TEST(HyperBand, LetsSurvivorsRunOnIfAskedTo) {
  const Experiment experiment{.num_samples = 5,
                              .scheduler = HyperBand({.max_t = 3, .stop_last_trials = false}),
                              .stop = {.at_least = {{"training_iteration", 7}}}};
  EXPECT_THAT(lengths_of(simulated(experiment, by_id)), ElementsAre(7, 7, 1, 1, 7));
}

TEST(PromotingHyperBand, PromotesAPausedTrialOnceItIsAmongTheBest) {
  const Experiment experiment{.num_samples = 9,
                              .scheduler = PromotingHyperBand({.max_t = 9, .reduction_factor = 3})};
  // The first waits until there are three, and the seventh is promoted as it arrives.
  const auto recording = simulated(experiment, listed({7, 1, 2, 3, 6, 4, 9, 0, 5}));
  EXPECT_THAT(lengths_of(recording), ElementsAre(3, 1, 1, 1, 3, 1, 9, 1, 1));
  EXPECT_EQ(trials_of(recording)[0].num_attempts, 2);
  EXPECT_EQ(trials_of(recording)[6].num_attempts, 1);
}

TEST(PromotingHyperBand, TakesTheBestToTheEndHoweverFewThereAre) {
  const Experiment experiment{.num_samples = 3, .scheduler = PromotingHyperBand({.max_t = 100})};
  EXPECT_THAT(lengths_of(simulated(experiment, listed({std::nan(""), 2, 1}), 2)),
              ElementsAre(1, 100, 1));
}

TEST(PausingHalving, Conforms) {
  for (const AnyScheduler& scheduler :
       std::vector<AnyScheduler>{HyperBand({.max_t = 9}), HyperBand(),
                                 PromotingHyperBand({.max_t = 20, .reduction_factor = 2})}) {
    const ConformanceReport report = check_scheduler(scheduler, {.steps = 12});
    EXPECT_TRUE(report.passed()) << report;
  }
}

/// Gives three configs at a time, and then waits for them to end.
class Batching final : public Searcher {
 public:
  std::string name() const override { return "batching"; }
  Suggestion suggest(const SearchRequest& request) const override {
    return request.index % 3 == 0 && ended_ < request.index ? Suggestion::wait()
                                                            : Suggestion::of({});
  }
  void on_trial_end(TrialId /*trial*/, const Result& /*last*/, StopReason /*reason*/) override {
    ++ended_;
  }

 private:
  std::int64_t ended_ = 0;
};

TEST(PausingHalving, EndsWhateverTheSettingsAndTheFailures) {
  const char* wanted = std::getenv("RUNG_TEST_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  for (std::uint64_t seed = 0; seed < (wanted != nullptr ? std::stoull(wanted) : 300); ++seed) {
    Random random(derive_seed(seed, "halving"));
    const auto up_to = [&](std::uint64_t most) {
      return static_cast<std::int64_t>(1 + random.below(most));
    };
    const double max_t = static_cast<double>(up_to(60)) + (seed % 5 == 0 ? 0.5 : 0);
    const double factor =
        seed % 3 == 0 ? 1.05 + 3 * random.uniform() : static_cast<double>(1 + up_to(6));
    const std::string time_attr = seed % 4 == 0 ? "time_total_s" : "training_iteration";
    Experiment experiment{.objective = minimize("loss"),
                          .num_samples = up_to(50),
                          .seed = seed,
                          .checkpoints = {.every_iterations = up_to(4) - 1, .keep = 1},
                          .failures = {.max_failures = static_cast<int>(random.below(3))}};
    experiment.scheduler = HyperBand({.time_attr = time_attr,
                                      .max_t = max_t,
                                      .reduction_factor = factor,
                                      .stop_last_trials = seed % 7 != 0});
    if (random.below(3) == 0) {
      experiment.scheduler =
          PromotingHyperBand({.time_attr = time_attr, .max_t = max_t, .reduction_factor = factor});
    }
    if (random.below(4) == 0) {
      experiment.searcher = Batching();
    }
    const detail::Scenario scenario{
        .plan = detail::simulated_plan(experiment, {.is_function = false}),
        .workload =
            detail::made_up_trials(experiment.objective, up_to(40),
                                   {.failures = true, .divergence = true, .missing_metric = true}),
        .workers = up_to(12),
        .max_calls = 100'000};
    const detail::Recording killed =
        detail::rehearse(scenario, {}, static_cast<std::size_t>(up_to(300)));
    const detail::Recording whole = detail::rehearse(scenario, killed);
    ASSERT_EQ(detail::find_loose_end(whole), std::nullopt) << "seed " << seed;
    ASSERT_EQ(std::ssize(trials_of(whole)), experiment.num_samples) << "seed " << seed;
  }
}

TEST(PausingHalving, RefusesWhatCannotWork) {
  struct Forgetful : Trainable {
    Result step() override { return {{"loss", 1}}; }
  };
  EXPECT_REFUSED("override save() and restore()", run({.trainable = trainable<Forgetful>(),
                                                       .objective = minimize("loss"),
                                                       .scheduler = HyperBand()}));
  EXPECT_REFUSED("HyperBand: max_t", HyperBand({.max_t = 0}));
  EXPECT_REFUSED("at most 1000 rungs", HyperBand({.reduction_factor = 1.000001}));
  EXPECT_REFUSED("PromotingHyperBand: reduction_factor",
                 PromotingHyperBand({.reduction_factor = 1}));
}

}  // namespace
}  // namespace rung::rig
