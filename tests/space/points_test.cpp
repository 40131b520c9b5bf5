#include "core/space/points.hpp"

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/refusal.hpp"

namespace rung::detail {
namespace {

Config complete(const Space& space, const Config& point) {
  detail::check_point_types(space, point, "the point");
  return complete_point(space, point, 7, "the point");
}

std::vector<Config> trials(const Points& points) {
  std::vector<Config> configs;
  configs.reserve(static_cast<std::size_t>(points.num_trials()));
  for (std::int64_t index = 0; index < points.num_trials(); ++index) {
    configs.push_back(points.config(index, 0));
  }
  return configs;
}

TEST(Points, WhatIsLeftOutIsDrawnAsUsual) {
  const Space space = {{"a/x", uniform(0, 1)}, {"a/y", uniform(0, 1)}, {"b", 3}};
  EXPECT_EQ(complete(space, {{"a/x", 0.5}}), space.sample(7).with("a/x", 0.5));
  EXPECT_EQ(complete(space, {}), space.sample(7));
}

TEST(Points, MayLieOutsideTheSpace) {
  const Config point = {{"a", 9}, {"b", "z"}, {"c", 4}};
  EXPECT_EQ(complete({{"a", uniform(0, 1)}, {"b", choice({"x"})}, {"c", 3}}, point), point);
}

TEST(Points, PickTheOptionThatAgreesWithThem) {
  const Space space = {{"optimizer", choice({{{"name", "adam"}, {"beta", 0.9}},
                                             {{"name", "sgd"}, {"momentum", randint(1, 2)}}})}};
  EXPECT_EQ(complete(space, {{"optimizer/name", "sgd"}}),
            (Config{{"optimizer/name", "sgd"}, {"optimizer/momentum", 1}}));
}

TEST(Points, GiveAListWholeOrByPosition) {
  const Space space = {{"layers", list({1, randint(0, 9)})}};
  EXPECT_EQ(complete(space, {{"layers/1", 20}}).at("layers"), Value::list({1, 20}));
  EXPECT_EQ(complete(space, {{"layers", Value::list({5})}}).at("layers"), Value::list({5}));
}

TEST(Points, FeedAndOverrideComputedParameters) {
  const Space space = {{"a", randint(0, 9)},
                       {"b", computed([](const Config& c) { return c.get<int>("a") + 1; })}};
  EXPECT_EQ(complete(space, {{"a", 20}}).at("b"), 21);
  EXPECT_EQ(complete(space, {{"b", -1}}).at("b"), -1);
}

TEST(Points, AKeyWithNoUseIsRefused) {
  const Space space = {{"kind", choice({"p", "q"})}, {"width", when("kind", {"p"}, randint(0, 9))}};
  EXPECT_REFUSED("the point has 'knid'", complete(space, {{"knid", "p"}}));
  EXPECT_REFUSED("leaves out for this point", complete(space, {{"kind", "q"}, {"width", 1}}));
  EXPECT_REFUSED("points_to_evaluate[1] has 'x'",
                 Points(space, {{{"width", 1}}, {{"x", 1}}}, true));
}

TEST(Points, WalkTheGridsThatTheyLeaveOpen) {
  const Space space = {{"a", grid({1, 2})}, {"b", grid({3, 4})}};
  const std::vector<Config> given = {{{"a", 2}}, {{"a", 9}, {"b", 9}}};
  EXPECT_EQ(trials(Points(space, given, true)),
            (std::vector<Config>{{{"a", 2}, {"b", 3}}, {{"a", 2}, {"b", 4}}, given[1]}));
  EXPECT_EQ(Points(space, given, false).num_trials(), 2);
  EXPECT_EQ(Points(space, {}, true).num_trials(), 0);
}

TEST(Points, OpenOnlyTheConditionalGridsThatApply) {
  const Space space = {{"a", grid({1, 2})}, {"b", when("a", {2}, grid({3, 4}))}};
  EXPECT_EQ(trials(Points(space, {{{"a", 1}}, {{"a", 2}}}, true)),
            (std::vector<Config>{{{"a", 1}}, {{"a", 2}, {"b", 3}}, {{"a", 2}, {"b", 4}}}));
}

TEST(Points, AValueOfTheWrongTypeIsRefused) {
  const Space space = {{"lr", uniform(0, 1)},
                       {"depth", randint(1, 9)},
                       {"kind", choice({"a", "b"})},
                       {"cap", grid({nullptr, 5})},
                       {"epochs", 3},
                       {"unset", nullptr},
                       {"layers", list({randint(1, 9), 4})},
                       {"m", when("kind", {"a"}, uniform(0, 1))},
                       {"opt", choice({{{"beta", uniform(0, 1)}}, {{"fused", true}}})}};
  EXPECT_REFUSED(R"(the point has "0.1" for 'lr', where the space has a number)",
                 complete(space, {{"lr", "0.1"}}));
  EXPECT_REFUSED("has 2.5 for 'depth', where the space has a whole number",
                 complete(space, {{"depth", 2.5}}));
  EXPECT_REFUSED("null or a number", complete(space, {{"cap", "none"}}));
  for (const Field& wrong : std::vector<Field>{{"lr", true},
                                               {"lr", nullptr},
                                               {"lr", std::vector{0.1}},
                                               {"lr", {{"uniform", std::vector{0, 1}}}},
                                               {"kind", 1},
                                               {"epochs", "3"},
                                               {"layers", 4},
                                               {"layers/0", "wide"},
                                               {"m", "high"},
                                               {"opt", "adam"},
                                               {"opt/beta", "x"},
                                               {"opt/fused", 1}}) {
    EXPECT_REFUSED("for '" + wrong.key + "'", complete(space, {wrong}));
  }
  EXPECT_REFUSED("for 'layers/1'", complete(space, {{"layers", Value::list({1, "x"})}}));
  for (const Field& right : std::vector<Field>{
           {"lr", 5}, {"depth", 1e3}, {"cap", nullptr}, {"epochs", 0.5}, {"unset", "a"}}) {
    EXPECT_EQ(complete(space, {right}).at(right.key), right.value);
  }
}

}  // namespace
}  // namespace rung::detail
