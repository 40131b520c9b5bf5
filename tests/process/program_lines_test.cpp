#include <gmock/gmock.h>

#include <limits>
#include <string>
#include <vector>

#include "executors/programs/line_reader.hpp"
#include "executors/programs/result_line.hpp"
#include "rung/random.hpp"
#include "support/refusal.hpp"

namespace rung::detail {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

struct Sorted {
  std::vector<std::string> result_lines;
  std::string everything;
};

/// Without a generator, in one read.
Sorted sort_output(std::string_view output, Random* random = nullptr) {
  Sorted sorted;
  const auto add = [&](LineReader::Piece piece) {
    sorted.everything += piece.text;
    if (piece.is_result_line) {
      sorted.result_lines.emplace_back(piece.text);
    }
  };
  LineReader reader;
  while (!output.empty()) {
    std::string_view bytes = output.substr(0, random != nullptr ? 1 + random->below(9) : SIZE_MAX);
    output.remove_prefix(bytes.size());
    while (const auto piece = reader.next(bytes)) {
      add(*piece);
    }
  }
  add(reader.rest());
  return sorted;
}

std::vector<Field> fields_in(const std::string& json) {
  return parse_result_line("RUNG " + json).reported();
}

std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) {
    all += text;
  }
  return all;
}

TEST(ProgramLines, OnlyTheStartOfALineMakesAResult) {
  EXPECT_THAT(
      sort_output("RUNG a\r\nRun\n 50%\rRUNG b\n\n\xEF\xBB\xBFRUNG c\nR\nRUNG d").result_lines,
      ElementsAre("RUNG a\r\n", "RUNG b\n", "\xEF\xBB\xBFRUNG c\n", "RUNG d"));
  EXPECT_THAT(
      sort_output("RUNG\n RUNG {}\nsee RUNG {}\nRUNG_SEED=1\nrung {}\nRRUNG {}\nRUNG").result_lines,
      IsEmpty());
}

TEST(ProgramLines, OtherOutputIsNotHeldBack) {
  LineReader reader;
  std::string_view bytes = "no newline in sight";
  EXPECT_EQ(reader.next(bytes)->text, "no newline in sight");
}

TEST(ProgramLines, ReadsWhatProgramsPrint) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double not_a_number = std::numeric_limits<double>::quiet_NaN();
  const std::vector<std::pair<std::string, std::vector<Field>>> cases = {
      {"{}\n", {}},
      {R"( {"b": 1, "a": 2.5e-1} )", {{"b", 1}, {"a", 0.25}}},
      {R"({"a":NaN,"b":null,"c":-Infinity,"d":Infinity})",
       {{"a", not_a_number}, {"b", nullptr}, {"c", -infinity}, {"d", infinity}}},
      {R"({"a": [-nan, +inf, -inf, INF]})",
       {{"a", std::vector{not_a_number, infinity, -infinity, infinity}}}},
      {R"({"NaN": "NaN \" null inf \\", "b": nan})",
       {{"NaN", R"(NaN " null inf \)"}, {"b", not_a_number}}},
      {R"({"eval": {"loss": 1, "top": {"1": true}}})", {{"eval/loss", 1}, {"eval/top/1", true}}},
      {R"({"a": {"x": 1}, "b": {"y": 1, "y": 2}, "a": 3})", {{"a", 3}, {"b/y", 2}}},
      {"\xEF\xBB\xBF{\"a\":\rNaN\r}", {{"a", not_a_number}}},
      {R"({"a": 18446744073709551615})", {{"a", 0x1p64}}},
      {"{\"a\": \"caf\xE9\"}\r\n", {{"a", "caf\xEF\xBF\xBD"}}},
  };
  for (const auto& [json, fields] : cases) {
    EXPECT_EQ(fields_in(json), fields) << json;
  }
}

TEST(ProgramLines, RefusesAndQuotesWhatMakesNoResult) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"loss": })", R"(malformed result, 'RUNG {"loss": }': unexpected '}')"},
      {"{'loss': 1}\n", "'RUNG {'loss': 1}': invalid literal"},
      {R"({"a": 1} and more)", "expected end of input"},
      {R"({"a": nullnan})", "invalid literal"},
      {R"({"a": 1,})", "unexpected '}'"},
      {R"({"a": 1} # note)", "expected end of input"},
      {R"({"a": 1e999})", "number overflow"},
      {"\n", "unexpected end of input"},
      {"0.3", "needs a JSON object"},
      {"[{}]", "needs a JSON object"},
      {"{}\0rest"s, "'RUNG {}?rest': it has a NUL byte"},
      {R"({"a": )" + repeated("[", 64), "nested more than 64 deep"},
      {"{" + repeated(R"("a":1,)", 10'001), "more than 10000 keys"},
      {repeated("{\"" + repeated("k", 600) + "\":", 2), "longer than 1024 bytes"},
  };
  for (const auto& [json, words] : cases) {
    const std::string line = "RUNG " + json;
    EXPECT_REFUSED(words, parse_result_line(line));
  }
}

TEST(ProgramLines, AnEndlessLineIsRefusedAtTheLimit) {
  const std::string output = "RUNG {}" + std::string(max_result_line_bytes, ' ') + "\nRUNG {}\n";
  const Sorted sorted = sort_output(output);
  ASSERT_EQ(sorted.result_lines.size(), 2);
  EXPECT_EQ(sorted.result_lines[0].size(), max_result_line_bytes + 1);
  EXPECT_REFUSED("longer than 8 MiB", parse_result_line(sorted.result_lines[0]));
}

TEST(ProgramLines, DamagedOutputIsReadAlikeInAnyChunks) {
  const std::string sample =
      "\xEF\xBB\xBFRUNG {\"a\": NaN, \"b\": [1, -2.5e3, null]}\r\nRunning\n 5%\r"
      "RUNG {\"c\": {\"d\": \"\\u00e9\\\"\", \"e\": -inf}}\nRUNG {\"done\": true}";
  int read = 0;
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Random random(seed);
    std::string output = sample;
    for (std::uint64_t changes = random.below(4); changes > 0; --changes) {
      const std::string patch = random.below(2) == 0
                                    ? sample.substr(random.below(sample.size()), random.below(8))
                                    : std::string(1, static_cast<char>(random.below(256)));
      output.replace(random.below(output.size()), random.below(3), patch);
    }
    const Sorted sorted = sort_output(output, &random);
    ASSERT_EQ(sorted.everything, output) << seed;
    ASSERT_EQ(sorted.result_lines, sort_output(output).result_lines) << seed;
    for (const std::string& line : sorted.result_lines) {
      try {
        const Value value = parse_result_line(line).to_value();
        ASSERT_EQ(parse_result_line("RUNG " + to_string(value)).to_value(), value) << seed;
        ++read;
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(read, 1000);
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace rung::detail
