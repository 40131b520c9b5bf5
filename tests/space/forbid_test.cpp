// Forbidden combinations, defaults and ordered options.

#include <set>

#include "rung/rung.hpp"
#include "schedulers/simulated.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung {
namespace {

using testing::ElementsAre;

bool is_too_large(const Config& config) {
  return config.get<double>("x") * config.get<double>("y") > 4;
}

std::vector<TrialInfo> two_steps_of(Experiment experiment) {
  experiment.stop.at_least.try_emplace("training_iteration", 2);
  return rig::trials_of(
      rig::simulated(std::move(experiment), [](const TrialInfo& trial, std::int64_t /*step*/) {
        return trial.config.get<double>("x") * trial.config.get<double>("y");
      }));
}

/// It knows nothing of rules, and half of its configs do not depend on the seed.
class Heedless final : public Searcher {
 public:
  std::string name() const override { return "heedless"; }
  Suggestion suggest(const SearchRequest& request) const override {
    const double x = request.index % 2 == 0 ? 4 : 1 + 3 * Random(request.seed).uniform();
    return Suggestion::of({{"x", x}, {"y", 2}});
  }
};

TEST(Forbid, HoldsUnderEverySearcherAndUsesUpNoSample) {
  const Space space = Space{{"x", uniform(1, 4)}, {"y", uniform(1, 4)}}.forbid(is_too_large);
  for (const AnySearcher& searcher : std::vector<AnySearcher>{
           GridSearch(), RandomSearch(), SobolSearch(), Tpe(), CmaEs(), AutoSearch(), Heedless()}) {
    const std::vector<TrialInfo> trials =
        two_steps_of({.space = space, .num_samples = 16, .searcher = searcher});
    EXPECT_EQ(trials.size(), 16);
    for (const TrialInfo& trial : trials) {
      EXPECT_FALSE(is_too_large(trial.config)) << searcher.make()->name() << trial.config;
    }
  }
}

TEST(Forbid, HoldsUnderPopulationBasedTraining) {
  const std::vector<TrialInfo> trials =
      two_steps_of({.space = Space{{"x", uniform(1, 4)}, {"y", uniform(1, 4)}}.forbid(is_too_large),
                    .num_samples = 6,
                    .scheduler = PopulationBasedTraining(
                        {.time_attr = "training_iteration", .perturbation_interval = 1}),
                    .stop = {.at_least = {{"training_iteration", 30}}}});
  std::size_t restarts = 0;
  for (const TrialInfo& trial : trials) {
    EXPECT_FALSE(is_too_large(trial.config));
    for (const Restart& restart : trial.restarts) {
      EXPECT_FALSE(is_too_large(restart.config_before));
      ++restarts;
    }
  }
  EXPECT_GT(restarts, 10);
}

TEST(Forbid, TakesCombinationsOutOfAGrid) {
  const Space space =
      Space{{"x", grid({1, 2, 4})}, {"y", grid({1, 2, 4})}, {"lr", uniform(0, 1)}}.forbid(
          is_too_large);
  EXPECT_EQ(space.grid_size(), 6);
  std::set<std::pair<int, int>> tried;
  for (const TrialInfo& trial : two_steps_of({.space = space})) {
    tried.emplace(trial.config.get<int>("x"), trial.config.get<int>("y"));
  }
  EXPECT_EQ(tried, (std::set<std::pair<int, int>>{{1, 1}, {1, 2}, {1, 4}, {2, 1}, {2, 2}, {4, 1}}));
  EXPECT_EQ(two_steps_of({.space = space, .points_to_evaluate = {{{"x", 2}}}}).size(), 2);

  // With 8, no draw is allowed.
  const Space mixed = Space{{"x", grid({1, 3, 8})}, {"y", uniform(1, 4)}}.forbid(is_too_large);
  ASSERT_EQ(mixed.grid_size(), 2);
  EXPECT_FALSE(is_too_large(mixed.grid_point(1, 5)));
}

TEST(Forbid, LeavesAllowedDrawsAsTheyWere) {
  const Space whole{{"x", uniform(1, 4)}, {"y", uniform(1, 4)}};
  const Space space = whole.forbid(is_too_large);
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const Config drawn = whole.sample(seed);
    EXPECT_EQ(space.sample(seed) == drawn, !is_too_large(drawn));
    EXPECT_EQ(space.contains(drawn), !is_too_large(drawn));
  }
}

TEST(Forbid, PassesOverARuleOnAnInactiveParameter) {
  const Space space =
      Space{{"kind", choice({"plain", "deep"})}, {"depth", when("kind", {"deep"}, randint(1, 9))}}
          .forbid([](const Config& config) { return config.get<int>("depth") > 4; });
  EXPECT_TRUE(space.allows({{"kind", "plain"}}));
  EXPECT_TRUE(space.allows({{"kind", "deep"}, {"depth", 4}}));
  EXPECT_FALSE(space.allows({{"kind", "deep"}, {"depth", 5}}));
}

TEST(Forbid, DrawsAgainWhenAConditionalConstantIsForbidden) {
  const Space space =
      Space{{"b", grid({1, 2, 3})},
            {"kind", choice({"sgd", "adam"})},
            {"nesterov", when("kind", {"sgd"}, true)}}
          .forbid([](const Config& config) { return config.get<bool>("nesterov"); });
  EXPECT_EQ(space.grid_size(), 3);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_EQ(space.sample(seed).at("kind"), "adam");
  }
}

TEST(Forbid, RefusesWhatCannotWork) {
  const Space space{{"x", uniform(1, 4)}, {"y", uniform(1, 4)}};
  EXPECT_REFUSED("leaves next to nothing", Space{{"x", uniform(0, 1)}}.forbid([](const Config& c) {
    return c.get<double>("x") > 1e-6;
  }));
  EXPECT_REFUSED("rule 1 of forbid: the config has no 'z'",
                 space.forbid([](const Config& c) { return c.get<bool>("z"); }));
  EXPECT_REFUSED("points_to_evaluate[0] is forbidden by the rule \"size\"",
                 Study({.space = space.forbid(is_too_large, "size"),
                        .points_to_evaluate = {{{"x", 3}, {"y", 3}}}}));
  EXPECT_REFUSED("is forbidden", Study({.space = space.forbid(is_too_large)}).enqueue({{"x", 5}}));
  EXPECT_REFUSED(
      "the defaults is forbidden",
      Space{{"x", with_default(uniform(1, 4), 3)}, {"y", with_default(uniform(1, 4), 3)}}.forbid(
          is_too_large));
}

TEST(Forbid, MustStayTheSameOnAResume) {
  const test::ScratchDir dir;
  const Space space{{"x", uniform(1, 4)}, {"y", uniform(1, 4)}};
  const StorageOptions storage{.local_dir = dir.path(), .resume = true};
  Study({.space = space.forbid(is_too_large, "size"), .storage = storage}).ask();
  EXPECT_REFUSED("forbid", Study({.space = space, .storage = storage}));
  EXPECT_TRUE(Study({.space = space.forbid(is_too_large, "size"), .storage = storage}).ask());
}

TEST(Defaults, AreTheFirstSampleWithEveryCombinationOfTheGrid) {
  const Space space{
      {"x", with_default(loguniform(1, 100), 3)},
      {"y", grid({1, 2})},
      {"model",
       with_default(choice({{{"kind", "linear"}},
                            {{"kind", "mlp"}, {"width", with_default(randint(1, 99), 16)}}}),
                    {{"kind", "mlp"}})}};
  const std::vector<TrialInfo> trials = two_steps_of({.space = space, .num_samples = 2});
  ASSERT_EQ(trials.size(), 4);
  EXPECT_EQ(trials[0].config,
            (Config{{"x", 3}, {"y", 1}, {"model/kind", "mlp"}, {"model/width", 16}}));
  EXPECT_EQ(trials[1].config, trials[0].config.with("y", 2));
  EXPECT_NE(trials[2].config.get<double>("x"), 3);
  EXPECT_EQ(Space(space.to_value()).to_value(), space.to_value());
}

TEST(Defaults, MustBeAmongTheValuesSearched) {
  EXPECT_REFUSED("the default 2 is none", with_default(uniform(0, 1), 2));
  EXPECT_REFUSED("the default 2.5 is none", with_default(randint(0, 9), 2.5));
  EXPECT_REFUSED("is none", with_default(choice({"a", "b"}), "c"));
  EXPECT_REFUSED("only a distribution", with_default(grid({1, 2}), 1));
}

TEST(Order, IsThatOfNumbersOrOfAnOrdinal) {
  const auto order_of = [](const Parameter& parameter) {
    return Space{{"a", parameter}}.dimensions()[0].order;
  };
  EXPECT_THAT(order_of(choice({64, 0.5, 8})), ElementsAre(1, 2, 0));
  EXPECT_THAT(order_of(ordinal({"low", "medium", "high"})), ElementsAre(0, 1, 2));
  EXPECT_THAT(order_of(choice({"low", "medium", "high"})), ElementsAre());
  EXPECT_THAT(order_of(choice({1, 2, "all"})), ElementsAre());
  const Value form{{"a", {{"ordinal", std::vector<std::string>{"s", "m", "l"}}}}};
  EXPECT_EQ(Space(form).to_value(), form);
}

}  // namespace
}  // namespace rung
