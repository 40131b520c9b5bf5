#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "spec/documents.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

std::string argument_as_json(std::string_view text) {
  spec::Notices notices;
  return to_string(spec::read_argument(text, "--config", notices).to_value());
}

TEST(JsonDocument, TakesWhatPythonWritesAndPeopleType) {
  for (const auto& [text, json] : std::initializer_list<Reading>{
           {R"([NaN, Infinity, -Infinity, "NaN", 1e-4, -0, 18446744073709551615])",
            R"([NaN, Infinity, -Infinity, "NaN", 1e-04, 0, 18446744073709551616.0])"},
           {R"(["\ud83d\ude00", "\"//", "a#,]"])", "[\"\U0001F600\", \"\\\"//\", \"a#,]\"]"},
           {"// a\n{\"a\": [1, /* \"b */ 2,], # c\n}", R"({"a": [1, 2]})"},
           {R"({"<<": {"a": null}, "": true})", R"({"": true, "<<": {"a": null}})"},
       }) {
    EXPECT_EQ(to_string(read_saved(text, "tune.json").to_value()), json) << text;
    EXPECT_EQ(to_string(read_saved(text, "unnamed").to_value()), json) << text;
  }
}

TEST(JsonDocument, KnowsLinesAndEqualKeys) {
  spec::Notices notices;
  const spec::Item document =
      read_saved("{\n\"a\": 1, /*\n*/ \"b\": [\n1.10\n],\n\"a\":\n2}", notices, "tune.json");
  EXPECT_EQ(document.find("a")->scalar, 2);
  EXPECT_EQ(document.find("a")->place.line, 7);
  EXPECT_EQ(document.find("b")->place.line, 3);
  EXPECT_EQ(document.find("b")->items[0].place.line, 4);
  EXPECT_EQ(document.find("b")->items[0].spelling, "1.10");
  EXPECT_THAT(notices, testing::ElementsAre(testing::HasSubstr("on lines 2 and 6")));
}

TEST(JsonDocument, NamesTheLineAndTheSlip) {
  for (const auto& [text, words] : std::initializer_list<Reading>{
           {"{\"a\": 1\n \"b\": 2}", "tune.json:2: this is not valid JSON: unexpected string"},
           {"{\n\"a\": \"x,\n\"b\": 2}", ":2: this is not valid JSON: invalid string"},
           {"{\n'a': 1}", ":2: this is not valid JSON: invalid literal"},
           {"{\"a\": [1,\n2\n\n", ":2: this is not valid JSON: unexpected end of input"},
           {"[,]", "unexpected ','"},
           {"[1-2]", "unexpected number"},
           {"[1e999]", "number overflow"},
           {"{} {}", "expected end of input"},
           {"{}\n/* a", ":2: this is not valid JSON: the comment is never closed"},
           {" // a\n", "the file is empty"},
       }) {
    EXPECT_REFUSED(words, read_saved(text, "tune.json")) << text;
  }
}

TEST(JsonDocument, IsReadOnlyInUtf8) {
  EXPECT_EQ(read_saved("\uFEFF{\"a\": NaN,\r\n\"b\": 1}\r\n", "tune.json").find("b")->place.line,
            2);
  EXPECT_REFUSED("save it as UTF-8", read_saved(in_utf16("{}"), "tune.json"));
}

TEST(FlagArgument, IsJsonOrElseYaml) {
  for (const char* text :
       {R"({"a":true,"b":[1,null]})", "{'a': True, 'b': [1, None]}", "{a: true, b: [1, ~]}"}) {
    EXPECT_EQ(argument_as_json(text), R"({"a": true, "b": [1, null]})") << text;
  }
}

TEST(FlagArgument, DoesNotMistakeBrokenJsonForYaml) {
  for (const auto& [text, words] : std::initializer_list<Reading>{
           {R"({"a": 1)", "--config: this is neither JSON nor YAML: end of map flow not found"},
           {R"({"a": })", "a value is missing"},
           {R"({"a": 1, "b"})", "--config: this is neither JSON nor YAML"},
           {R"({"a": "x})", "illegal EOF in scalar"},
           {R"({"a": x"})", "a double quote is unmatched"},
           {R"({\"a\": 1})", "has a backslash before it"},
           {"{a:1}", "a key needs a colon and a space"},
           {"{a=1}", "a key needs a colon and a space"},
           {"{} {}", "more text follows the value"},
           {" ", "--config: the argument is empty"},
       }) {
    EXPECT_REFUSED(words, argument_as_json(text)) << text;
  }
}

}  // namespace
}  // namespace rung::test
