#include "core/text/json_text.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

#include "core/text/strings.hpp"
#include "rung/random.hpp"

namespace rung::detail {
namespace {

std::string written(const Value& value, JsonStyle style = {}) {
  std::string text;
  append_json(text, value, style);
  return text;
}

TEST(JsonText, WritesNonFiniteNumbersBareOrQuoted) {
  const Value numbers = Value::list({NAN, INFINITY, -INFINITY, 0.5});
  EXPECT_EQ(written(numbers), "[NaN, Infinity, -Infinity, 0.5]");
  EXPECT_EQ(written(numbers, {.quote_non_finite = true}),
            R"(["NaN", "Infinity", "-Infinity", 0.5])");
}

TEST(JsonText, ARealNeverLooksLikeAnInteger) {
  EXPECT_EQ(written(Value::list({1, 1.0, -0.0, 0.1, 1e21})), "[1, 1.0, -0.0, 0.1, 1e+21]");
  EXPECT_EQ(written(INT64_MIN), "-9223372036854775808");
}

TEST(JsonText, IndentsAsPythonDoes) {
  const Value value = {{"a", Value::list({1, Value::map()})}, {"b", Value::list({})}};
  EXPECT_EQ(written(value, {.indent = 2}), "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}");
}

TEST(JsonText, EscapesKeysAndText) {
  EXPECT_EQ(written({{"\"", "\\\n\x01é"}}), R"({"\"": "\\\n\u0001é"})");
}

TEST(JsonText, AnotherParserReadsBackEveryReal) {
  Random random(1);
  for (int i = 0; i < 5000; ++i) {
    const auto real = std::bit_cast<double>(random.bits());
    if (std::isfinite(real)) {
      ASSERT_EQ(nlohmann::json::parse(written(real)).get<double>(), real);
    }
  }
}

TEST(JsonText, AnotherParserAcceptsAnyBytes) {
  Random random(2);
  for (int i = 0; i < 5000; ++i) {
    std::string bytes(random.below(8), ' ');
    for (char& byte : bytes) {
      byte = static_cast<char>(random.bits());
    }
    ASSERT_EQ(nlohmann::json::parse(written(bytes)).get<std::string>(), valid_utf8(bytes));
  }
}

}  // namespace
}  // namespace rung::detail
