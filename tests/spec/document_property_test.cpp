#include <gtest/gtest.h>

#include <array>
#include <bit>

#include "core/text/json_text.hpp"
#include "spec/documents.hpp"
#include "spec/every_reader.hpp"

namespace rung::test {
namespace {

std::string random_text(Random& random) {
  constexpr auto pieces = std::to_array<std::string_view>(
      {"a",  "1", "true", "~", " ", ": ", " #", "'",   "\"",     "\\",        "\n",
       "\t", "[", "}",    ",", "*", "<<", "//", "NaN", "\u00E9", "\U0001F600"});
  std::string text;
  for (std::uint64_t count = random.below(4); count > 0; --count) {
    text += pieces.at(random.below(pieces.size()));
  }
  return text;
}

Value random_tree(Random& random, int levels) {
  switch (random.below(levels > 0 ? 9 : 5)) {
    case 0: return {};
    case 1: return random.below(2) == 0;
    case 2: return std::bit_cast<std::int64_t>(random.bits()) >> random.below(64);
    case 3: return std::bit_cast<double>(random.bits());
    case 4: return random_text(random);
    default: break;
  }
  Value::List items;
  Value::Map fields;
  for (std::uint64_t count = random.below(4); count > 0; --count) {
    items.push_back(random_tree(random, levels - 1));
    fields.emplace_back(random_text(random) + std::to_string(count), items.back());
  }
  return random.below(2) == 0 ? Value::list(items) : Value::map(fields);
}

/// What follows a `key:` or a `-`, in block style or flow style as chance has it.
std::string as_yaml(const Value& value, const std::string& indent, Random& random) {
  std::string block;
  if (value.kind() == Value::Kind::List) {
    for (const Value& item : value.items()) {
      block += '\n' + indent + '-' + as_yaml(item, indent + "  ", random);
    }
  } else if (value.kind() == Value::Kind::Map) {
    for (const Field& field : value.fields()) {
      block +=
          '\n' + indent + to_string(field.key) + ':' + as_yaml(field.value, indent + "   ", random);
    }
  }
  const std::string comment = random.below(4) == 0 ? " # it's" : "";
  return block.empty() || random.below(4) == 0 ? ' ' + to_string(value) + comment : comment + block;
}

std::string saved_by_some_editor(std::string_view text, bool may_be_utf16, Random& random) {
  const std::uint64_t encoding = random.below(may_be_utf16 ? 4 : 2);
  // The old Macs that ended lines in CR had no UTF-16.
  const std::string_view line_end =
      std::array{"\n", "\r\n", "\r"}.at(random.below(encoding < 2 ? 3 : 2));
  std::string utf8;
  for (const char c : text) {
    utf8 += c == '\n' ? line_end : std::string_view(&c, 1);
  }
  if (encoding < 2) {
    return encoding == 0 ? utf8 : "\uFEFF" + utf8;
  }
  return in_utf16(utf8, encoding == 3);
}

TEST(DocumentProperty, ATreeIsReadBackHoweverItIsSaved) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Value tree = {{"top", random_tree(random, 4)}};
    std::string json;
    detail::append_json(json, tree, {.indent = static_cast<int>(random.below(3))});
    const std::string yaml = "---" + as_yaml(tree, "", random) + times(random.below(3), "\n");
    // As text, because 1 equals 1.0.
    ASSERT_EQ(
        to_string(read_saved(saved_by_some_editor(json, false, random), "tune.json").to_value()),
        to_string(tree));
    ASSERT_EQ(to_string(read_saved(saved_by_some_editor(yaml, true, random)).to_value()),
              to_string(tree))
        << yaml;
  }
}

TEST(DocumentProperty, DamagedTextIsReadOrRefusedAsBadInput) {
  constexpr auto samples = std::to_array<std::string_view>({
      "base: &b {x: 1e-4, y: 'a'}\nc:\n  <<: [*b]\n  z:\n  - grid_search: [1, \"b\", ~]\n  - !!str "
      "1\n"
      "t: |\n  text\nr: search/grid([1, [2]])\nw: {when: {path: c/x, in: [1], then: {randn: "
      "[]}}}\n",
      "a:\n  eval: random.choice([2 ** v for v in range(3, 10)])\nb:\n  eval: max(spec.config.a // "
      "3, -1) % 7\n",
      R"({"a": {"quniform": [0, 1, 0.5]}, /* c */ "b": [NaN, "\u00e9", {"choice": [null, {}]},]})",
  });
  constexpr std::string_view syntax = "[]{}:,-?&*!|>'\"#%\\/ \t\n\r01e.(";
  int made = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Random random(seed);
    std::string text(samples.at(seed % samples.size()));
    for (std::uint64_t edits = 1 + random.below(3); edits > 0; --edits) {
      text.replace(random.below(text.size()), random.below(3), random.below(3),
                   syntax[random.below(syntax.size())]);
    }
    ASSERT_NO_THROW(made += makes_a_config(text) ? 1 : 0) << text;
    if (seed % 5 == 0) {
      ASSERT_NO_THROW(makes_a_config(in_utf16(text))) << text;
    }
  }
  EXPECT_GT(made, 100);
  EXPECT_LT(made, 1400);
}

}  // namespace
}  // namespace rung::test
