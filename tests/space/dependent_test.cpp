// Parameters that depend on others: `when` and `computed`.

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>

#include "rung/space.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

Parameter twice(const std::string& path) {
  return computed([path](const Config& config) { return 2 * config.get<int>(path); });
}

TEST(Conditional, ExistsOnlyUnderItsCondition) {
  const Space space = {{"a/momentum", when("optimizer", {"sgd", "rmsprop"}, uniform(0, 1))},
                       {"optimizer", choice({"adam", "sgd", "rmsprop"})}};
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const Config config = space.sample(seed);
    EXPECT_EQ(config.contains("a/momentum"), config.at("optimizer") != "adam");
    EXPECT_TRUE(space.contains(config));
  }
  EXPECT_FALSE(space.contains({{"optimizer", "adam"}, {"a/momentum", 0.5}}));
  EXPECT_FALSE(space.contains({{"optimizer", "sgd"}, {"a", Value::map()}}));
}

TEST(Conditional, IsAbsentWhenItsParentIs) {
  const Space space = {{"a", when("b", {nullptr, 1}, 1)}, {"b", when("c", {1}, 1)}, {"c", 0}};
  EXPECT_EQ(space.sample(0), (Config{{"c", 0}}));
}

TEST(Conditional, NestedConditionsMustAllHold) {
  const Space space = {
      {"a", grid({0, 1})}, {"b", grid({0, 1})}, {"c", when("a", {1}, when("b", {1}, "both"))}};
  for (std::int64_t index = 0; index < 4; ++index) {
    EXPECT_EQ(space.grid_point(index, 0).contains("c"), index == 3);
    EXPECT_TRUE(space.contains(space.grid_point(index, 0)));
  }
}

TEST(Conditional, CanHangOnAComputedValue) {
  const Space space = {{"a", when("b", {4}, twice("b"))}, {"b", twice("c")}, {"c", 2}};
  EXPECT_EQ(space.sample(0), (Config{{"a", 8}, {"b", 4}, {"c", 2}}));
}

TEST(Conditional, RefusesAConditionThatIsMalformed) {
  EXPECT_REFUSED("did you mean 'optimizer'?",
                 Space{{"optimizer", 1}, {"b", when("optimiser", {1}, 1)}});
  EXPECT_REFUSED("lists no values", when("a", {}, 1));
  EXPECT_REFUSED("make it an entry of a map", list({when("a", {1}, 1)}));
}

TEST(Computed, WaitsForWhatItReads) {
  const Space space = {{"a", twice("b/0")}, {"b", list({twice("c")})}, {"c", grid({1, 5})}};
  EXPECT_EQ(space.grid_point(1, 0), (Config{{"a", 20}, {"b", Value::list({10})}, {"c", 5}}));
}

TEST(Computed, WaitsEvenIfItCatchesEverything) {
  const Parameter careless = computed([](const Config& config) {
    try {
      return config.get<int>("b");
    } catch (...) {
      return -1;
    }
  });
  EXPECT_EQ((Space{{"a", careless}, {"b", twice("c")}, {"c", 1}}.sample(0).at("a")), 2);
}

TEST(Computed, MayGiveAMapThatOthersRead) {
  const Parameter shape = computed([](const Config&) { return Value{{"inner/size", 3}}; });
  EXPECT_EQ((Space{{"a", twice("b/inner/size")}, {"b", shape}}.sample(0).at("a")), 6);
}

TEST(Computed, DrawsFromTheSeed) {
  const Space space = {{"a", computed([](const Config&, Random& r) { return r.uniform(); })}};
  EXPECT_EQ(space.sample(1), space.sample(1));
  EXPECT_NE(space.sample(1), space.sample(2));
}

TEST(Computed, AFailureNamesTheParameter) {
  EXPECT_REFUSED("a: the config has no 'c'", Space{{"a", twice("c")}, {"b", 1}}.sample(0));
  EXPECT_REFUSED("no function", computed(std::function<Value(const Config&)>()));
}

TEST(Computed, ACycleIsRefusedByName) {
  EXPECT_REFUSED("cycle: 'a', 'b'", Space{{"a", twice("b")}, {"b", twice("a")}}.sample(0));
  EXPECT_REFUSED("cycle: 'a'", Space{{"a", twice("a")}}.sample(0));
  EXPECT_REFUSED(
      "cycle: 'a', 'b'",
      Space{{"a", when("b", {1}, grid({1, 2}))}, {"b", when("a", {1}, grid({1, 2}))}}.grid_point(
          0, 0));
}

TEST(Computed, NeedsAPathThatLeadsToIt) {
  EXPECT_EQ((Space{{"/a", twice("b")}, {"b", 1}}.sample(0)), (Config{{"/a", 2}, {"b", 1}}));
  EXPECT_REFUSED("rename the key", Space{{"mounts", {{"/a", twice("b")}}}, {"b", 1}});
  EXPECT_REFUSED("rename the key", Space{{"/a", {{"c", when("b", {1}, 1)}}}, {"b", 1}});
}

}  // namespace
}  // namespace rung
