#include "rung/space.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "support/refusal.hpp"

namespace rung {
namespace {

Space network() {
  return {{"optimizer", choice({{{"name", "sgd"}, {"lr", uniform(1, 2)}},
                                {{"name", "adam"}, {"lr", uniform(3, 4)}}})},
          {"layers", list({randint(1, 9), {{"width", grid({8, 16})}}})},
          {"epochs", 3}};
}

// Stored experiments depend on these numbers. They were worked out apart from this code, in Python.
TEST(Space, GivesTheSameDrawsEverywhere) {
  const Config config = Space{{"u", uniform(0, 1)},        {"lr", loguniform(1e-4, 0.1)},
                              {"n", randint(0, 1000)},     {"c", choice({"a", "b", "c", "d", "e"})},
                              {"q", quniform(0, 1, 0.01)}, {"z", randn()}}
                            .sample(42);
  EXPECT_EQ(config.at("u"), 0.5503836150798123);
  EXPECT_EQ(config.at("n"), 621);
  EXPECT_EQ(config.at("c"), "d");
  EXPECT_EQ(config.at("q"), 0.97);
  EXPECT_NEAR(config.get<double>("lr"), 0.04424893922903712, 1e-15);
  EXPECT_NEAR(config.get<double>("z"), 1.560291230153791, 1e-14);
}

TEST(Space, AddingAParameterLeavesTheOtherDrawsAlone) {
  const Config alone = Space{{"b", uniform(0, 1)}}.sample(5);
  const Config joined = Space{{"a", uniform(0, 1)}, {"b", uniform(0, 1)}}.sample(5);
  EXPECT_EQ(joined.at("b"), alone.at("b"));
  EXPECT_NE(joined.at("a"), joined.at("b"));
}

TEST(Space, ResolvesNestedMapsListsAndOptions) {
  const Space space = network();
  std::set<std::string> names;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const Config config = space.sample(seed);
    const auto name = config.get<std::string>("optimizer/name");
    names.insert(name);
    EXPECT_EQ(config.get<double>("optimizer/lr") < 2, name == "sgd");
    EXPECT_EQ(config.get<int>("layers/1/width") % 8, 0);
    EXPECT_TRUE(space.contains(config)) << config;
  }
  EXPECT_EQ(names.size(), 2);
}

TEST(Space, AnOptionDoesNotShareTheDrawThatPickedIt) {
  const Parameter coin = computed(
      [](const Config& /*config*/, Random& random) -> Value { return 4 + random.below(2); });
  const Space space = {{"a", choice({choice({0, 1}), randint(2, 4)})}, {"b", choice({coin, 6})}};
  std::set<int> seen;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    seen.insert({space.sample(seed).get<int>("a"), space.sample(seed).get<int>("b")});
  }
  EXPECT_EQ(seen, (std::set{0, 1, 2, 3, 4, 5, 6}));
}

TEST(Space, MergesSlashKeysIntoMaps) {
  const Space space = {{"a/b", 1}, {"a", {{"c", 2}}}, {"d", Value{{"e/f", 3}}}, {"d/g", 4}};
  EXPECT_EQ(space.sample(0), (Config{{"a/b", 1}, {"a/c", 2}, {"d/e/f", 3}, {"d/g", 4}}));
  EXPECT_EQ(Space().sample(0), Config());
}

TEST(Space, TakesOptionsAndEntriesMadeAtRunTime) {
  const std::vector<std::vector<int>> shapes = {{64, 64}};
  const std::vector<NamedParameter> entries = {{"shape", grid(shapes)},
                                               {"name", choice(std::vector<std::string>{"a"})}};
  EXPECT_EQ(Space(entries).sample(0), (Config{{"shape", shapes[0]}, {"name", "a"}}));
}

TEST(Space, RefusesMalformedTrees) {
  EXPECT_REFUSED("'a' is given twice", Space{{"a", 1}, {"a", 2}});
  EXPECT_REFUSED("'b' is given twice", Space{{"a/b", 1}, {"a", {{"b", 2}}}});
  EXPECT_REFUSED("needs 'a' to be a plain map", Space{{"a", grid({1})}, {"a/b", 2}});
  EXPECT_REFUSED("a grid has no options", grid(std::vector<int>()));
  EXPECT_REFUSED("a choice has no options", choice({}));
  Parameter deep = 1;
  for (int depth = 0; depth < 64; ++depth) {
    deep = list({deep});
  }
  EXPECT_REFUSED("more than 64 deep", Space{{"a", deep}});
}

TEST(Space, ListsItsDimensions) {
  const Space space = network();
  Value::List seen;
  for (const Dimension& d : space.dimensions()) {
    EXPECT_EQ(d.index, seen.size());
    seen.push_back(Value::list(
        {d.path, d.distribution.has_value(), d.num_options, d.is_grid, d.is_conditional}));
  }
  EXPECT_EQ(seen, (Value::List{Value::list({"layers/0", true, 0, false, false}),
                               Value::list({"layers/1/width", false, 2, true, false}),
                               Value::list({"optimizer", false, 2, false, false}),
                               Value::list({"optimizer/lr", true, 0, false, true}),
                               Value::list({"optimizer/lr", true, 0, false, true})}));
}

TEST(Space, BuildAsksOnlyForDimensionsInUse) {
  std::vector<std::size_t> asked;
  const Config config = network().build([&](const Dimension& dimension) {
    asked.push_back(dimension.index);
    return dimension.distribution ? 3.6 : 1;
  });
  EXPECT_EQ(asked, (std::vector<std::size_t>{0, 1, 2, 4}));
  EXPECT_EQ(config, (Config{{"epochs", 3},
                            {"layers", Value::list({4, {{"width", 16}}})},
                            {"optimizer", {{"name", "adam"}, {"lr", 3.6}}}}));
}

TEST(Space, BuildRefusesAnOptionThatIsNotThere) {
  const Space space = {{"a", choice({"x", "y"})}};
  for (const double option : {-1.0, 2.0, std::nan("")}) {
    EXPECT_REFUSED("must be from 0 to 1", space.build([&](const Dimension&) { return option; }));
  }
}

TEST(Space, ContainsOnlyWhatItCanGive) {
  const Space space = {{"n", qrandint(0, 8, 2)}, {"z", randn()}, {"list", list({choice({1, 2})})}};
  const Config config = space.sample(0);
  EXPECT_TRUE(space.contains(config.with("n", 8.0)));
  for (const Value& n : Value::List{3, 10, "2", false, NAN}) {
    EXPECT_FALSE(space.contains(config.with("n", n))) << n;
  }
  EXPECT_FALSE(space.contains(config.with("z", INFINITY)));
  EXPECT_FALSE(space.contains(config.with("list/0", 3)));
  EXPECT_FALSE(space.contains(config.with("list", Value::list({1, 1}))));
  EXPECT_FALSE(space.contains(config.with("extra", 1)));
  EXPECT_FALSE(space.contains(Config()));
}

}  // namespace
}  // namespace rung
