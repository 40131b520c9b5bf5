// What people see: tables, colour, and text that must not steer their terminal.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/listed_experiment.hpp"
#include "output/pseudo_terminal.hpp"

namespace rung::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

Launch onto(const PseudoTerminal& terminal, std::vector<std::string> variables = {}) {
  variables.insert(variables.begin(), {"TERM=xterm", "NO_COLOR"});
  std::array<char, 64> device{};
  EXPECT_EQ(ttyname_r(fileno(terminal.stream()), device.data(), device.size()), 0);
  return {.variables = std::move(variables), .stdout_file = device.data()};
}

using Tables = ListedExperiment;

TEST_F(Tables, AlignNumbersToTheRightAndTextToTheLeft) {
  store();
  EXPECT_EQ(rung({"ls", "--columns", "loss,status,net/width"}).out,
            " loss  status      net/width\n"
            "  0.5  TERMINATED          8\n"
            "  NaN  TERMINATED         16\n"
            " 0.25  TERMINATED         32\n"
            "0.125  ERROR              64\n"
            " 0.25  TERMINATED        128\n");
}

TEST_F(Tables, ShowTheObjectiveAndTheVariedParameters) {
  const Analysis analysis = store();
  const std::vector<std::string> trials = rung({"ls"}).lines();
  ASSERT_EQ(trials.size(), 6);
  EXPECT_THAT(trials[0], MatchesRegex("trial_id +status +iter +loss +net/width +eval/hits "
                                      "+early +time_total_s +stop_reason +num_failures +error"));
  EXPECT_THAT(trials[4], MatchesRegex(analysis.trial(3).label +
                                      " +ERROR +2 +0.125 +64 +30 .* failed +1 .*out of luck"));
  EXPECT_THAT(
      rung({"results", "--table", "--trial", "0"}).lines(),
      ElementsAre(MatchesRegex("trial_id +iter +loss +early +eval/hits .* net/width"),
                  ContainsRegex(" 1 +1.5 +true +- .* 8$"), ContainsRegex(" 2 +0.5 +- +0 .* 8$")));
  EXPECT_THAT(rung({"best"}).lines(),
              testing::IsSupersetOf<std::string>(
                  {"loss              0.25", "config/data       digits", "config/net/width  32",
                   "checkpoint        " + analysis.trial(2).checkpoints.at(0).path.string()}));
}

TEST_F(Tables, FitTheTerminalWithoutCuttingANumber) {
  store();
  PseudoTerminal terminal(50, 24);
  EXPECT_EQ(rung({"ls", "--trial", "3"}, onto(terminal)).status, 0);
  EXPECT_THAT(terminal.lines(),
              ElementsAre("trial_id     status  iter   loss  net/width",
                          testing::EndsWith("  ERROR      2  0.125         64"),
                          testing::StartsWith("No room for eval/hits, early, time_total_s"), ""));
  PseudoTerminal narrow(30, 24);
  rung({"ls", "--trial", "3", "--columns", "loss,error"}, onto(narrow));
  EXPECT_THAT(narrow.lines(), ElementsAre(" loss  error", "0.125  std::runti...ut of luck", ""));
}

TEST_F(Tables, KeepUsersTextAsText) {
  const std::string hostile = "\x1b]0;x\x07\n\xC2\x9B\xFF";
  experiment_.space = {{hostile, grid({"=1+1", hostile})}};
  experiment_.trainable = [&](Trial& trial) { trial.report({{"loss", 1}, {"note", hostile}}); };
  store();
  for (const char* command : {"ls", "best", "results"}) {
    for (const char* format : {"--table", "--json", "--csv"}) {
      PseudoTerminal terminal(2000, 24);
      EXPECT_EQ(rung({command, format}, onto(terminal, {"NO_COLOR=1"})).status, 0);
      EXPECT_THAT(terminal.bytes(), HasSubstr("]0;x"));
      EXPECT_EQ(terminal.bytes().find_first_of("\x1b\x07\x9B\xFF"), std::string::npos)
          << command << format;
    }
  }
  PseudoTerminal terminal(2000, 24);
  rung({"results"}, onto(terminal));
  EXPECT_THAT(terminal.bytes(), HasSubstr(R"(\u001b]0;x\u0007\n\u009b)"));
  EXPECT_THAT(rung({"ls", "--csv"}).out, HasSubstr(",'=1+1,"));
  EXPECT_THAT(rung({"ls", "--sort", "other"}).err, Not(HasSubstr("\x1b")));
}

TEST_F(Tables, HaveColourOnlyOnATerminalThatWantsIt) {
  store();
  for (const std::vector<std::string>& words : {std::vector<std::string>{"ls"}, {"ls", "-h"}}) {
    EXPECT_THAT(rung(words, {.variables = {"TERM=xterm", "NO_COLOR"}}).out, Not(HasSubstr("\x1b")));
    for (const auto& [variable, has_colour] :
         {std::pair("NO_COLOR=", true), {"NO_COLOR=1", false}, {"TERM=dumb", false}}) {
      PseudoTerminal terminal(200, 24);
      rung(words, onto(terminal, {variable}));
      EXPECT_EQ(terminal.bytes().find("\x1b[1m") != std::string::npos, has_colour) << variable;
    }
  }
}

}  // namespace
}  // namespace rung::test
