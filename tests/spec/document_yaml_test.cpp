#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "spec/documents.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

void expect_yaml(std::initializer_list<Reading> readings) {
  for (const auto& [text, json] : readings) {
    EXPECT_EQ(to_string(read_saved(text).to_value()), json) << text;
  }
}

TEST(YamlDocument, TypesOnlyScalarsWithoutQuotes) {
  expect_yaml({
      {"[1e-4, 1E3, .5, -.5, 5., +1, 1_000, 0x1F, 0o17, -0b11, 010, 08]",
       "[1e-04, 1000.0, 0.5, -0.5, 5.0, 1, 1000, 31, 15, -3, 10, 8]"},
      {"[.inf, -.inf, .nan, Infinity, NaN]", "[Infinity, -Infinity, NaN, Infinity, NaN]"},
      {"[-9223372036854775808, 100000000000000000000]", "[-9223372036854775808, 1e+20]"},
      {"[True, false, yes, No, ON, off]", "[true, false, true, false, true, false]"},
      {"[~, null, NULL, None]", "[null, null, null, null]"},
      {"[y, n, none, inf, 1.2.3, 1e, e5, 0x, 0x-1, _1, 1:30, 2024-01-31, 1e999]",
       R"(["y", "n", "none", "inf", "1.2.3", "1e", "e5", "0x", "0x-1", "_1", "1:30", "2024-01-31", "1e999"])"},
      {R"(['1', "true", '~', ""])", R"(["1", "true", "~", ""])"},
      {"a: True,\nb: 0.5,\nc: relu,\nd:\n", R"({"a": true, "b": 0.5, "c": "relu,", "d": null})"},
      {"a: |\n  1\nb: >-\n  x\n  y\nc: |+\n  z\n\n", R"({"a": "1\n", "b": "x y", "c": "z\n\n"})"},
      {"[!!str 1, !!float 1, !!int '2', !!python/tuple [3]]", R"(["1", 1.0, 2, [3]])"},
      {"1: a\n1.10: b\non: c\nnull: d\n", R"({"1": "a", "1.10": "b", "null": "d", "on": "c"})"},
  });
}

TEST(YamlDocument, ExpandsAliasesAndMergeKeys) {
  expect_yaml({
      {"[&a {x: [1]}, *a, &a 2, *a]", R"([{"x": [1]}, {"x": [1]}, 2, 2])"},
      {"[&a {x: 1, y: 1}, {y: 2, <<: *a}]", R"([{"x": 1, "y": 1}, {"x": 1, "y": 2}])"},
      {"{<<: [{x: 1}, {x: 2, y: 2}]}", R"({"x": 1, "y": 2})"},
      {"{<<: {x: 1}, <<: {x: 2}}", R"({"x": 2})"},
      {"{<<: {<<: {x: 1}, y: {a: 1}}, y: {b: 2}}", R"({"x": 1, "y": {"b": 2}})"},
      {"{'<<': 1}", R"({"<<": 1})"},
  });
}

TEST(YamlDocument, TakesMarkersAndPlaceholders) {
  expect_yaml({
      {"%YAML 1.1\n---\na: 1\n...\n", R"({"a": 1})"},
      {"---\na: 1\n---\n# nothing more\n", R"({"a": 1})"},
      {"a:\t1 # it's\n  ", R"({"a": 1})"},
      {"[prog, {lr}, --x, { a/b }]", R"(["prog", {"lr": null}, "--x", {"a/b": null}])"},
      {"{a: , b:, c : }", R"({"a": null, "b": null, "c": null})"},
  });
}

TEST(YamlDocument, KeepsTheLastOfEqualKeysAndSaysSoOnce) {
  spec::Notices notices;
  const spec::Item document =
      read_saved("a: &a\n  x: 1\n  y: 2\n  x: 3\nb: *a\nc: {<<: *a, x: 4}\n", notices);
  EXPECT_EQ(*document.find("b")->to_value().find("x"), 3);
  EXPECT_THAT(
      notices,
      ElementsAre(EndsWith(
          "tune.yaml:4: the key 'x' is a duplicate, on lines 2 and 4; the last value wins")));
}

TEST(YamlDocument, KeepsOrderLinesAndSpellings) {
  const spec::Item document = read_saved("# note\nz:\n\n\na:\n  - 1.10\n  - '007'\n  - null\n");
  ASSERT_EQ(document.entries.size(), 2);
  EXPECT_EQ(document.entries[0].key, "z");
  EXPECT_EQ(document.entries[0].value.place.line, 2);
  EXPECT_EQ(document.entries[1].place.line, 5);
  const std::vector<spec::Item>& items = document.find("a")->items;
  EXPECT_EQ(items[0].spelling, "1.10");
  EXPECT_TRUE(items[0].is_plain);
  EXPECT_FALSE(items[1].is_plain);
  EXPECT_EQ(items[2].spelling, "null");
  EXPECT_EQ(items[2].place.line, 8);
}

TEST(YamlDocument, NamesTheLineAndTheSlip) {
  for (const auto& [text, words] : std::initializer_list<Reading>{
           {"a: 1\nb: \"x\nc: 2\n",
            ":3: this is not valid YAML: illegal EOF in scalar (check from line 2 on)"},
           {"a: \"x\"\nb: 'x\n\n  ",
            ":2: this is not valid YAML: illegal EOF in scalar; check the indentation and the "
            "brackets, and put text that has a backslash, a colon or another sign in single "
            "quotes, at: b: 'x"},
           {"a: \"x\nb: \"y\"\n",
            "(check from line 1 on); check the indentation and the brackets, and put text that has "
            "a backslash, a colon or another sign in single quotes, at: b: "},
           {"a:\n\tb: 1\n", ":2: this is not valid YAML: a tab indents the line"},
           {"a:\n\u00A0\u00A0b: 1\n", ":2: this is not valid YAML: the line has a no-break space"},
           {"a:\n  b: 1\n c: 2\n", ":3: this is not valid YAML: end of map not found"},
           {"a: 1\nb\n", ":2: this is not valid YAML: end of map not found"},
           {"a: {lr:0.1}", "a key needs a colon and a space"},
           {"a: {lr: 0,1}", "a key needs a colon and a space"},
           {"a: [1,,2]", "a list item is missing"},
           {"a: [1, 2\n", ":1: this is not valid YAML: end of sequence flow not found"},
           {"command: [prog, --lr={lr}]", R"(in quotes, as in "--lr={lr}", at: command: [prog)"},
           {"command:\n- {name}.txt", ":2: this is not valid YAML: put text that has braces in"},
           {"command: [{{lr}}]", "a list or a map cannot be a key"},
           {R"(a: "C:\data")", "unknown escape character: d"},
           {R"(a: "\_")", R"(write \u00A0)"},
           {"a: 1\n---\nb: 2\n", ":3: a second document begins here"},
           {"  a: 1\nb: 2\n", ":2: a second document begins here"},
           {",", "a comma or a bracket is out of place"},
           {"a: *b", "the referenced anchor is not defined"},
           {"a: &a\n  b: [*a]", ":2: the alias stands inside the value that it names"},
           {"a: &a {<<: *a}", "makes a cycle"},
           {"a: {<<: base}", "the merge key '<<' takes a map or a list of maps"},
           {"a: !!python/object/apply:os.getcwd []", "the tag '!!python/object/apply:os.getcwd'"},
           {"a: !!python/object:m.C {}", "the tag '!!python/object:m.C'"},
           {"a: !include b.yaml", "the tag '!include'"},
           {"a: !!int x", "does not fit its tag, !!int"},
           {"", "tune.yaml: the file is empty"},
           {"# later\n---\n", "tune.yaml: the file is empty"},
       }) {
    EXPECT_REFUSED(words, read_saved(text)) << text;
  }
}

TEST(YamlDocument, IsReadInUtf16WithItsLines) {
  for (const bool is_big_endian : {false, true}) {
    const auto read = [&](std::string_view text) {
      return read_saved(in_utf16(std::string(text), is_big_endian));
    };
    const spec::Item document =
        read("# \u043E\r\na: [\u00E9\U0001F600, null, {lr}]\r\nb:\r\nc: |\r\n  x\r\nd: {e: ~}\r\n");
    EXPECT_EQ(to_string(document.to_value()),
              "{\"a\": [\"\u00E9\U0001F600\", null, {\"lr\": null}], \"b\": null, \"c\": \"x\\n\", "
              "\"d\": {\"e\": null}}");
    EXPECT_EQ(document.entries.back().place.line, 6);
    for (const auto& [text, words] : std::initializer_list<Reading>{
             {"a:\r\n  b: 1\r\n c: 2\r\n", ":3: this is not valid YAML: end of map not found"},
             {"a: 1\r\nb: \"x\r\nc: 2\r\n", "illegal EOF in scalar (check from line 2 on)"},
             {"a: 1\r\nb: {lr:0.1  }", ":2: this is not valid YAML: a key needs a colon"},
             {"a: {lr: 0,1}", "a key needs a colon"},
             {"a: [1, , 2]", "a list item is missing"},
             {"a: 1\r\n---\r\nb: 2", ":3: a second document begins here"},
         }) {
      EXPECT_REFUSED(words, read(text)) << text;
    }
  }
}

}  // namespace
}  // namespace rung::test
