#include "rung/value.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/refusal.hpp"

namespace rung {
namespace {

using Kind = Value::Kind;

static_assert(!std::is_convertible_v<int*, Value>, "a pointer must not pass for a boolean");
static_assert(!std::is_convertible_v<char, Value>, "a character must not pass for a number");
static_assert(std::is_nothrow_move_constructible_v<Value>);

TEST(Value, TakesItsKindFromTheType) {
  EXPECT_EQ(Value().kind(), Kind::Null);
  EXPECT_EQ(Value(nullptr).kind(), Kind::Null);
  EXPECT_EQ(Value(true).kind(), Kind::Bool);
  EXPECT_EQ(Value(0).kind(), Kind::Integer);
  EXPECT_EQ(Value(std::uint8_t{1}).kind(), Kind::Integer);
  EXPECT_EQ(Value(1.0F).kind(), Kind::Real);
  EXPECT_EQ(Value("text").kind(), Kind::Text);
  EXPECT_EQ(to_string(Value(std::vector<bool>{true, false})), "[true, false]");
}

TEST(Value, ANullStringIsNull) {
  const char* unset_variable = nullptr;
  EXPECT_TRUE(Value(unset_variable).is_null());
}

TEST(Value, BracesAlwaysMeanAMap) {
  EXPECT_EQ(to_string(Value{{"a", "b"}}), R"({"a": "b"})");
  EXPECT_EQ(to_string(Value{{"b", {{"c", "d"}}}, {"a", 1}}), R"({"a": 1, "b": {"c": "d"}})");
  EXPECT_EQ(to_string(Value::list({"a", "b"})), R"(["a", "b"])");
}

TEST(Value, RefusesARepeatedKey) {
  EXPECT_REFUSED("'adam' is given twice", Value{{"adam", 1}, {"sgd", 1}, {"adam", 2}});
}

TEST(Value, HoldsEverySignedIntegerAndRefusesLargerOnes) {
  using Limits = std::numeric_limits<std::int64_t>;
  EXPECT_EQ(Value(Limits::min()).as<std::int64_t>(), Limits::min());
  EXPECT_EQ(Value(std::uint64_t{Limits::max()}).as<std::int64_t>(), Limits::max());
  EXPECT_REFUSED("store it as text", Value(std::uint64_t{Limits::max()} + 1));
}

TEST(Value, ConvertsWhenNothingIsLost) {
  EXPECT_EQ(Value(1e7).as<int>(), 10'000'000);
  EXPECT_EQ(Value(3).as<double>(), 3.0);
  EXPECT_EQ(Value(0.1).as<float>(), 0.1F);
  EXPECT_EQ(Value(255).as<std::uint8_t>(), 255);
  EXPECT_TRUE(std::isinf(Value(INFINITY).as<float>()));
  EXPECT_TRUE(std::isnan(Value(NAN).as<double>()));
  const std::vector<std::vector<int>> table = {{1, 2}, {}, {3}};
  EXPECT_EQ(Value(table).as<std::vector<std::vector<int>>>(), table);
}

TEST(Value, RefusesALossAndNamesTheValue) {
  EXPECT_REFUSED("width is 2.7, not an integer", Value(2.7).as<int>("width"));
  EXPECT_REFUSED("an integer from 0 to 255", Value(256).as<std::uint8_t>());
  EXPECT_REFUSED("an integer from 0 to", Value(-1).as<std::size_t>());
  EXPECT_REFUSED("NaN, not an integer", Value(NAN).as<int>());
  EXPECT_REFUSED("not an integer", Value(0x1p63).as<std::int64_t>());
  EXPECT_REFUSED("hold exactly", Value((std::int64_t{1} << 53) + 1).as<double>());
  EXPECT_REFUSED("range of a float", Value(1e300).as<float>());
  EXPECT_REFUSED("2.5, not an integer", Value::list({1, 2.5}).as<std::vector<int>>());
}

TEST(Value, DoesNotConvertBetweenKinds) {
  EXPECT_REFUSED("not true or false", Value(1).as<bool>());
  EXPECT_REFUSED("not an integer", Value(true).as<int>());
  EXPECT_REFUSED("not a number", Value("1").as<double>());
  EXPECT_REFUSED("not text", Value(1).as<std::string>());
  EXPECT_REFUSED("null, not a list", Value().items());
  EXPECT_REFUSED("not a map", Value::list({}).fields());
}

TEST(Value, NumberReadsBooleansButNotText) {
  EXPECT_EQ(Value(true).number(), 1);
  EXPECT_EQ(Value(-2).number(), -2);
  EXPECT_EQ(Value("1").number(), std::nullopt);
  EXPECT_EQ(Value().number(), std::nullopt);
}

TEST(Value, ComparesNumbersByValue) {
  EXPECT_EQ(Value(1), Value(1.0));
  EXPECT_EQ(Value(NAN), Value(NAN));
  EXPECT_EQ(Value::list({1, NAN}), Value::list({1.0, NAN}));
  EXPECT_NE(Value(1), Value(true));
  EXPECT_NE(Value(1), Value(1.5));
  EXPECT_NE(Value((std::int64_t{1} << 53) + 1), Value(0x1p53));
  EXPECT_NE(Value::map(), Value::list({}));
}

TEST(Value, FindsByKeysAndPositions) {
  const Value value = {{"layers", Value::list({{{"width", 8}}, 5})}};
  ASSERT_NE(value.find("layers/0/width"), nullptr);
  EXPECT_EQ(*value.find("layers/0/width"), 8);
  for (const char* path : {"", "layer", "layers/", "layers/2", "layers/-1", "layers/1/width"}) {
    EXPECT_EQ(value.find(path), nullptr) << path;
  }
}

TEST(Value, SetMakesMapsOnTheWay) {
  Value value;
  value.set("b/c", Value::list({1, 2}));
  value.set("a", 1);
  value.set("b/c/1", "two");
  EXPECT_EQ(to_string(value), R"({"a": 1, "b": {"c": [1, "two"]}})");
  EXPECT_REFUSED("cannot set 'a/x'", value.set("a/x", 1));
  EXPECT_REFUSED("has no place for '2'", value.set("b/c/2", 1));
}

TEST(Value, EraseRemovesOnlyMapEntries) {
  Value value = {{"a", 1}, {"list", Value::list({{{"x", 1}, {"y", 2}}})}};
  for (const char* path : {"a", "missing", "list/0/x", "list/0", "list/9/x"}) {
    value.erase(path);
  }
  EXPECT_EQ(to_string(value), R"({"list": [{"y": 2}]})");
}

TEST(Value, CanBeAssignedOneOfItsOwnParts) {
  Value value = {{"outer", {{"inner", Value::list({"text too long for a small string"})}}}};
  value = *value.find("outer");
  value = *value.find("inner");
  value = value.items()[0];
  EXPECT_EQ(value, "text too long for a small string");
}

}  // namespace
}  // namespace rung
