#include "rung/json.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "support/refusal.hpp"

namespace rung {
namespace {

using Json = nlohmann::json;

TEST(Json, KeepsEveryKindBothWays) {
  const std::string text = R"({"a": [null, true, -1, 1.0, "é", [], {}], "b": {"c": 2}})";
  const auto value = Json::parse(text).get<Value>();
  EXPECT_EQ(to_string(value), text);
  EXPECT_EQ(Json(value).dump(), Json::parse(text).dump());
}

TEST(Json, KeepsNan) { EXPECT_EQ(Json(Value(NAN)).get<Value>(), Value(NAN)); }

TEST(Json, AListOfPairsStaysAList) {
  const Value pairs = Value::list({Value::list({"adam", 1}), Value::list({"adam", 2})});
  EXPECT_EQ(Json(pairs).dump(), R"([["adam",1],["adam",2]])");
}

TEST(Json, ConvertsConfigsAndResults) {
  const Json json = Config{{"optimizer/lr", 0.5}};
  EXPECT_EQ(json.dump(), R"({"optimizer":{"lr":0.5}})");
  EXPECT_EQ(json.get<Config>().get<double>("optimizer/lr"), 0.5);
  EXPECT_EQ(json.get<Result>().number("optimizer/lr"), 0.5);
  EXPECT_EQ(Json(json.get<Result>()).dump(), json.dump());
}

TEST(Json, ConvertsSpaces) {
  const std::string text = R"({"lr":{"uniform":[0.0,1.0]},"width":{"grid_search":[64,128]}})";
  const auto space = Json::parse(text).get<Space>();
  EXPECT_EQ(space.grid_size(), 2);
  EXPECT_EQ(Json(space).dump(), text);
}

TEST(Json, RefusesWhatAValueCannotHold) {
  EXPECT_REFUSED("store it as text", Json::parse("18446744073709551615").get<Value>());
  EXPECT_REFUSED("cannot hold binary", Json::binary({1}).get<Value>());
  EXPECT_REFUSED("not a map", Json::array().get<Config>());
  const Json deep = Json::parse(std::string(300, '[') + std::string(300, ']'));
  EXPECT_REFUSED("more than 256 deep", deep.get<Value>());
}

}  // namespace
}  // namespace rung
