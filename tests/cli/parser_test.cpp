#include "cli/commands/parser.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "rung/error.hpp"

namespace rung::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;
using testing::ThrowsMessage;
using Words = std::vector<std::string>;

Command launcher() {
  return {.name = "launch",
          .flags = {{.name = "config-file", .letter = 'f', .value_name = "FILE"},
                    {.name = "max-failures", .value_name = "N"},
                    {.name = "local-mode"},
                    {.name = "verbose", .letter = 'v'}},
          .takes_program = true};
}

TEST(Parser, ReadsEverySpellingOfAFlag) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--config-file", "a b"}, "config-file=a b;"},
      {{"--config-file=a=b_c"}, "config-file=a=b_c;"},
      {{"--config-file="}, "config-file=;"},
      {{"--config-file", ""}, "config-file=;"},
      {{"--config-file=--odd"}, "config-file=--odd;"},
      {{"--config_file", "a_b"}, "config-file=a_b;"},
      {{"-f", "-"}, "config-file=-;"},
      {{"-fa"}, "config-file=a;"},
      {{"-f=a"}, "config-file=a;"},
      {{"--max-failures", "-1"}, "max-failures=-1;"},
      {{"--max-failures", "-1e-3", "--local_mode"}, "max-failures=-1e-3;local-mode=;"},
      {{"-vv"}, "verbose=;verbose=;"},
      {{"-vf", "a", "--verbose"}, "verbose=;config-file=a;verbose=;"},
  };
  for (const auto& [words, expected] : cases) {
    std::string flags;
    for (const auto& [name, value] : parse_arguments(launcher(), words).flags) {
      flags.append(name).append("=").append(value).append(";");
    }
    EXPECT_EQ(flags, expected);
  }
}

TEST(Parser, TheLastOfARepeatedFlagIsFound) {
  const Arguments arguments = parse_arguments(launcher(), {"-f", "a", "-f", "b"});
  EXPECT_EQ(arguments.find("config-file"), "b");
  EXPECT_FALSE(arguments.has("verbose"));
  EXPECT_FALSE(arguments.program);
}

TEST(Parser, LeavesWhatFollowsTwoDashesUntouched) {
  EXPECT_THAT(parse_arguments(launcher(), {"-v", "--", "train", "--a_b=1", "--", ""}).program,
              Optional(ElementsAre("train", "--a_b=1", "--", "")));
  EXPECT_THAT(parse_arguments({.name = "ls", .positional = {"DIR"}}, {"--", "-odd"}).positional,
              ElementsAre("-odd"));
}

TEST(Parser, NamesEachMistake) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--max-failure=3"}, "no flag '--max-failure'; did you mean '--max-failures'?"},
      {{"--config", "a"}, "no flag '--config'; did you mean '--config-file'?"},
      {{"-local-mode"}, "did you mean '--local-mode'?"},
      {{"--logdir", "a"}, "no flag '--logdir'; --help lists its flags"},
      {{"-x"}, "no flag '-x'"},
      {{"-vx"}, "no flag"},
      {{"--=3"}, "no flag"},
      {{"--*"}, "no flag '--*'"},
      {{"--max-failures"}, "'--max-failures' is missing"},
      {{"--max-failures", "-v"}, "'--max-failures' is missing"},
      {{"--max-failures", "--local-mode"}, "--max-failures needs a value"},
      {{"--local-mode=1"}, "'--local-mode' does not take"},
      {{"a.yaml"}, "'a.yaml'; a file follows -f"},
      {{""}, "does not expect the argument ''"},
      {{"--"}, "a program must follow --"},
  };
  for (const auto& mistake : cases) {
    EXPECT_THAT([&] { parse_arguments(launcher(), mistake.first); },
                ThrowsMessage<InputError>(HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace rung::cli
