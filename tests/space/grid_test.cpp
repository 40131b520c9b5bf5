#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/text/strings.hpp"
#include "rung/space.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

void spell(const Value& value, std::string& out) {
  switch (value.kind()) {
    case Value::Kind::Map:
      for (const Field& field : value.fields()) {
        spell(field.value, out);
      }
      break;
    case Value::Kind::List:
      for (const Value& item : value.items()) {
        spell(item, out);
      }
      break;
    case Value::Kind::Text: out += value.text(); break;
    default: out += to_string(value);
  }
}

/// A word for each combination, made of its values in order of path.
std::string walk(const Space& space) {
  std::string words;
  for (std::int64_t index = 0; index < space.grid_size(); ++index) {
    words += index == 0 ? "" : " ";
    spell(space.grid_point(index, 0).to_value(), words);
  }
  return words;
}

Space digits(int count) {
  std::vector<NamedParameter> entries;
  entries.reserve(static_cast<std::size_t>(count));
  for (int place = 0; place < count; ++place) {
    entries.emplace_back(detail::zero_padded(place, 2), grid({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
  }
  return Space(entries);
}

TEST(Grid, TheFirstAxisByPathChangesFastest) {
  EXPECT_EQ(walk({{"b", grid({1, 2, 3})}, {"a", grid({"x", "y"})}}), "x1 y1 x2 y2 x3 y3");
  EXPECT_EQ(walk({{"a", grid({3, 1, 2})}}), "3 1 2");
}

TEST(Grid, PathsSortPartByPart) {
  EXPECT_EQ(walk({{"a-b", grid({1, 2})}, {"a/z", grid({"x", "y"})}}), "x1 y1 x2 y2");
  EXPECT_EQ(walk({{"a", list({0, 0, grid({1, 2}), 0, 0, 0, 0, 0, 0, 0, grid({3, 4})})}}),
            "00100000003 00200000003 00100000004 00200000004");
}

TEST(Grid, ASpaceWithoutOneHasOnePoint) {
  const Space space = {{"x", uniform(0, 1)}};
  EXPECT_EQ(space.grid_size(), 1);
  EXPECT_EQ(space.grid_point(0, 7), space.sample(7));
  EXPECT_REFUSED("index is 1", space.grid_point(1, 0));
  EXPECT_REFUSED("index is -1", space.grid_point(-1, 0));
}

TEST(Grid, IsNeverListed) {
  const Space space = digits(18);
  EXPECT_EQ(space.grid_size(), 1'000'000'000'000'000'000);
  std::string word;
  spell(space.grid_point(123'456'789'012'345'678, 0).to_value(), word);
  EXPECT_EQ(word, "876543210987654321");
  EXPECT_REFUSED("more than 2^63 combinations", digits(19));
}

TEST(Grid, OneInsideAnOptionMultipliesThatOptionAlone) {
  EXPECT_EQ(
      walk({{"a", grid({"p", {{"kind", "q"}, {"size", grid({1, 2})}}})}, {"b", grid({"x", "y"})}}),
      "px q1x q2x py q1y q2y");
}

TEST(Grid, AConditionalOneRepeatsNoCombination) {
  EXPECT_EQ(walk({{"a", grid({"p", "q", "r"})}, {"b", when("a", {"p", "r"}, grid({1, 2}))}}),
            "p1 p2 q r1 r2");
  EXPECT_EQ(walk({{"a", when("b", {1}, grid({"x", "y"}))},
                  {"b", when("c", {"q"}, grid({1, 2}))},
                  {"c", grid({"p", "q"})}}),
            "p x1q y1q 2q");
}

TEST(Grid, AConditionOnPartOfAnOptionRepeatsNoCombination) {
  EXPECT_EQ(walk({{"a", grid({{{"name", "p"}}, {{"name", "q"}}, "r"})},
                  {"b", when("a/name", {"q"}, grid({1, 2}))}}),
            "p q1 q2 r");
  EXPECT_EQ(walk({{"a", grid({{{"name", grid({"p", "q"})}}, "r"})},
                  {"b", when("a/name", {"q"}, grid({1, 2}))}}),
            "p q1 q2 r");
}

TEST(Grid, OneThatHangsOnChanceIsWalkedInFull) {
  EXPECT_EQ(walk({{"a", choice({"p"})}, {"b", when("a", {"q"}, grid({1, 2}))}}), "p p");
}

}  // namespace
}  // namespace rung
