#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include "core/space/node.hpp"
#include "rung/json.hpp"
#include "rung/space.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

Space parse(const char* json) { return nlohmann::json::parse(json).get<Space>(); }

TEST(Forms, ReadAsTheSameSpaceAsCode) {
  const Space read = parse(R"({
    "optimizer/lr": {"loguniform": [1e-4, 1e-1]},
    "layers": [{"grid_search": [64, 128]}, 10],
    "kind": {"choice": ["a", {"size": {"randint": [1, 5]}}]},
    "extra": {"when": {"path": "kind", "in": ["a"], "then": {"quniform": [0, 1, 0.5]}}}})");
  const Space coded = {{"optimizer", {{"lr", loguniform(1e-4, 1e-1)}}},
                       {"layers", list({grid({64, 128}), 10})},
                       {"kind", choice({"a", {{"size", randint(1, 5)}}})},
                       {"extra", when("kind", {"a"}, quniform(0, 1, 0.5))}};
  EXPECT_EQ(read.to_value(), coded.to_value());
  const Space again(coded.to_value());
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_EQ(again.sample(seed), coded.sample(seed));
  }
}

TEST(Forms, AMapThatLooksLikeAFormSurvives) {
  for (const std::string key : {"choice", "uniform", "literal", "when", "computed"}) {
    const Space space = {{key, {{key, list({0, 1})}}}};
    EXPECT_EQ(Space(space.to_value()).sample(0), space.sample(0)) << key;
  }
  EXPECT_EQ(parse(R"({"a": {"literal": {"choice": 1}}})").sample(0), (Config{{"a/choice", 1}}));
}

TEST(Forms, AFormsNameBesideOtherKeysIsAPlainKey) {
  EXPECT_TRUE(parse(R"({"a": {"uniform": [0, 1], "b": 1}})").dimensions().empty());
}

TEST(Forms, ErrorsNameThePath) {
  EXPECT_REFUSED("a/0/b: uniform: high is 0.0", parse(R"({"a": [{"b": {"uniform": [1, 0]}}]})"));
  EXPECT_REFUSED("a: a grid has no options", parse(R"({"a": {"grid_search": []}})"));
  EXPECT_REFUSED("a: choice is 1, not a list", parse(R"({"a": {"choice": 1}})"));
  EXPECT_REFUSED("a: when takes exactly", parse(R"({"a": {"when": {"path": "b"}}})"));
  EXPECT_REFUSED("a: when takes exactly", parse(R"({"a": {"when": 1}})"));
  EXPECT_REFUSED("a map from names to parameters", parse(R"({"choice": [1]})"));
  EXPECT_REFUSED("a space is [], not a map", parse("[]"));
}

TEST(Forms, AComputedParameterCannotBeReadBack) {
  const Value form = Space{{"a", computed([](const Config&) { return 1; })}}.to_value();
  EXPECT_EQ(to_string(form), R"({"a": {"computed": null}})");
  EXPECT_REFUSED("can only be made in code", Space(form));
}

TEST(Forms, RefuseAnotherTunersRangeButKeepAConstantLikeIt) {
  EXPECT_REFUSED("a/b: this is a range as NNI writes it; rung's spelling is {uniform: [0, 1]}",
                 parse(R"({"a": {"b": {"_type": "uniform", "_value": [0, 1]}}})"));
  const Space space{{"clip", {{"min", 0}, {"max", 1}}}, {"code", "range(3)"}};
  EXPECT_EQ(Space(space.to_value()).sample(0), space.sample(0));
  // What stores of earlier releases hold.
  EXPECT_EQ(detail::stored_form(space), space.sample(0).to_value());
}

TEST(Forms, HoldEnumeratorsAsNumbers) {
  enum class Kernel : char { Flat = 'f', Round = 'r' };
  enum Level : std::uint8_t { Low, High };
  const Space space{{"kernel", grid({Kernel::Flat, Kernel::Round})},
                    {"level", when("kernel", {Kernel::Round}, choice(std::vector{High}))},
                    {"all", std::vector{Low, High}},
                    {"big", 300}};
  const Config round = Space(space.to_value()).grid_point(1, 0);
  EXPECT_EQ(round.get<Kernel>("kernel"), Kernel::Round);
  EXPECT_EQ(round.get<Level>("level"), High);
  EXPECT_EQ(round.get<int>("level"), 1);
  EXPECT_EQ(round.get<std::vector<Level>>("all"), (std::vector{Low, High}));
  EXPECT_EQ(space.grid_point(0, 0).get_or("level", Low), Low);
  EXPECT_REFUSED("big", round.get<Level>("big"));
}

}  // namespace
}  // namespace rung
