#include "core/schedulers/mutation.hpp"

#include <gmock/gmock.h>

#include <set>

#include "rung/rung.hpp"
#include "support/refusal.hpp"

namespace rung::rig {
namespace {

using testing::HasSubstr;
using Options = PopulationBasedTrainingOptions;

Parameter twice(const char* path) {
  return computed([=](const Config& config) { return 2 * config.get<double>(path); });
}

/// Sixty generations, each a mutation of the one before.
std::vector<Config> descendants(Config config, const Space& space, const Options& options,
                                const std::vector<std::string>& frozen = {}) {
  std::vector<Config> line;
  Random random(1);
  while (line.size() < 60) {
    config = line.emplace_back(detail::mutate(config, options, space, random, frozen));
  }
  return line;
}

std::size_t count_distinct(const std::vector<Config>& configs, const char* path) {
  std::set<std::string> seen;
  for (const Config& config : configs) {
    seen.insert(to_string(config.get_or<Value>(path, {})));
  }
  return seen.size();
}

TEST(MutationConsequences, ComputedParametersFollowWhereverTheyAre) {
  const Space space{
      {"x", uniform(0, 1)},
      {"a", twice("x")},
      {"b", twice("a")},
      {"items", list({1, twice("x")})},
      {"inner", choice({{{"kind", "p"}, {"c", twice("x")}}, {{"kind", "q"}, {"c", twice("b")}}})},
      {"noise",
       computed([](const Config& /*config*/, Random& random) { return random.uniform(); })}};
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const Config first = space.sample(seed);
    const auto line = descendants(first, space, {.hyperparam_mutations = {{"x", uniform(0, 9)}}});
    for (const Config& config : line) {
      const auto x = config.get<double>("x");
      EXPECT_EQ(config.at("a"), 2 * x);
      EXPECT_EQ(config.at("b"), 4 * x);
      EXPECT_EQ(config.at("items"), Value::list({1, 2 * x}));
      EXPECT_EQ(config.at("inner/c"), (first.at("inner/kind") == "p" ? 2 : 8) * x);
      EXPECT_EQ(config.at("noise"), first.at("noise"));
    }
    EXPECT_GT(count_distinct(line, "x"), 20);
  }
}

TEST(MutationConsequences, AComputedParameterMayBeMutatedItself) {
  const Space space{{"x", 1}, {"a", twice("x")}, {"b", twice("a")}};
  for (const Config& config :
       descendants(space.sample(0), space, {.hyperparam_mutations = {{"a", uniform(5, 6)}}})) {
    EXPECT_GE(config.get<double>("a"), 5);
    EXPECT_EQ(config.at("b"), 2 * config.get<double>("a"));
  }
}

TEST(MutationConsequences, ConditionalParametersComeAndGo) {
  const Parameter kinds = choice({"adam", "sgd"});
  const Space space{{"kind", kinds},
                    {"momentum", when("kind", {"sgd"}, uniform(0, 1))},
                    {"beta", when("kind", {"adam"}, 0.9)},
                    {"drag", when("kind", {"sgd"}, twice("momentum"))}};
  for (const Space& mutations :
       {Space{{"kind", kinds}}, Space{{"kind", kinds}, {"momentum", uniform(0, 1)}}}) {
    const auto line = descendants(space.sample(0), space, {.hyperparam_mutations = mutations});
    for (const Config& config : line) {
      EXPECT_TRUE(space.contains(config)) << config;
      EXPECT_EQ(config.get_or("drag", 0.0), 2 * config.get_or("momentum", 0.0));
      EXPECT_EQ(detail::with_missing_drawn(config, mutations, space, 0), config);
    }
    EXPECT_EQ(count_distinct(line, "kind"), 2);
  }
}

TEST(MutationConsequences, ANewNameBringsTheRestOfItsOption) {
  const Space space{{"opt", choice({{{"kind", "sgd"}, {"momentum", uniform(0, 1)}},
                                    {{"kind", "adam"}, {"beta", uniform(0, 1)}}})}};
  const auto line = descendants(space.sample(0), space,
                                {.hyperparam_mutations = {{"opt/kind", choice({"sgd", "adam"})},
                                                          {"opt/momentum", uniform(0, 1)}}});
  for (const Config& config : line) {
    EXPECT_TRUE(space.contains(config)) << config;
  }
  EXPECT_EQ(count_distinct(line, "opt/kind"), 2);
}

TEST(MutationConsequences, FollowTheUsersFunctionToo) {
  const Space space{{"x", uniform(0, 1)},
                    {"a", twice("x")},
                    {"own", twice("x")},
                    {"kind", "sgd"},
                    {"momentum", when("kind", {"sgd"}, 0.9)}};
  const auto explore = [](const Config& config, Random& /*random*/) {
    return config.with("x", 5).with("own", -1).with("kind", "adam").with("new/key", 1);
  };
  EXPECT_EQ(descendants(space.sample(0), space, {.custom_explore_fn = explore}).back(),
            (Config{{"x", 5}, {"a", 10}, {"own", -1}, {"kind", "adam"}, {"new/key", 1}}));
}

TEST(FrozenParameters, StayWithAllThatTheyComeFrom) {
  const Space space{{"lr", uniform(0, 1)},
                    {"doubled", twice("lr")},
                    {"width", randint(1, 100)},
                    {"kind", choice({"deep", "flat"})},
                    {"net/size", twice("width")},
                    {"net/depth", when("kind", {"deep"}, randint(1, 9))},
                    {"net/gates", choice({1, 2, 3})},
                    {"net/seed", computed([](const Config& /*config*/, Random& random) {
                       return random.uniform();
                     })},
                    {"network", uniform(0, 1)}};
  const Space listed{{"lr", uniform(0, 1)},
                     {"network", uniform(0, 1)},
                     {"width", randint(1, 100)},
                     {"net/gates", choice({1, 2, 3})}};
  for (const Space& mutations : {Space(), listed}) {
    // A point to try may have put a value outside the space.
    for (const Config& first : {space.sample(0), space.sample(1).with("net/gates", 7)}) {
      const auto line = descendants(first, space, {.hyperparam_mutations = mutations}, {"net"});
      for (const Config& config : line) {
        EXPECT_EQ(config.at("net"), first.at("net"));
        EXPECT_EQ(config.at("width"), first.at("width"));
        EXPECT_EQ(config.at("kind"), first.at("kind"));
        EXPECT_EQ(config.at("doubled"), 2 * config.get<double>("lr"));
      }
      EXPECT_GT(count_distinct(line, "lr"), 20);
      EXPECT_GT(count_distinct(line, "network"), 20);
    }
  }
}

TEST(FrozenParameters, LeaveTheRestOfTheirOptionFree) {
  const Space space{{"model", choice({{{"width", 8}, {"dropout", uniform(0, 1)}},
                                      {{"width", 9}, {"dropout", uniform(0, 1)}}})}};
  const auto line = descendants(space.sample(0), space, {}, {"model/width"});
  EXPECT_EQ(count_distinct(line, "model/width"), 1);
  EXPECT_GT(count_distinct(line, "model/dropout"), 10);
}

TEST(FrozenParameters, AreNamedWhereTheyWereToBeMutated) {
  const auto set_up = [](const Space& space, const Space& mutations) {
    PopulationBasedTraining population({.quantile_fraction = 0, .hyperparam_mutations = mutations});
    population.setup(
        {.space = space, .objective = minimize("loss"), .checkpoints_depend_on = {"net"}});
    return population.closing_warning();
  };
  const Space shape{{"net/width", choice({1, 2})}};
  const Space both{{"net/width", choice({1, 2})}, {"lr", uniform(0, 1)}};
  EXPECT_REFUSED("checkpoints depend on 'net/width'", set_up(shape, {}));
  EXPECT_REFUSED("checkpoints depend on 'net/width'", set_up(both, shape));
  EXPECT_THAT(set_up(both, both), testing::Optional(HasSubstr("did not mutate 'net/width'")));
  EXPECT_EQ(set_up(both, {}), std::nullopt);
}

}  // namespace
}  // namespace rung::rig
