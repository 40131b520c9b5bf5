#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/rung_command.hpp"
#include "rung/version.hpp"
#include "support/missing_package.hpp"
#include "support/scratch_dir.hpp"

namespace rung::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

TEST(CommandLine, PrintsItsVersion) {
  const Captured version = run_rung({"--version"});
  EXPECT_EQ(version.status, 0);
  EXPECT_EQ(version.out, "rung " RUNG_VERSION "\n");
  EXPECT_EQ(version.err, "");
}

TEST(CommandLine, EveryCommandHasWrappedHelpWithExamples) {
  const Captured overview = run_rung({"--help"});
  EXPECT_EQ(overview.status, 0);
  EXPECT_EQ(run_rung({"-h"}).out, overview.out);
  EXPECT_EQ(run_rung({"help"}).out, overview.out);
  for (const std::string command : {"ls", "best", "results", "completion", "help"}) {
    EXPECT_THAT(overview.out, HasSubstr("\n  " + command + "  "));
    const Captured help = run_rung({"help", command});
    EXPECT_EQ(help.status, 0);
    EXPECT_EQ(run_rung({command, "--unknown", "--help"}).out, help.out);
    EXPECT_THAT(help.out, AllOf(HasSubstr("Usage:\n  rung " + command), HasSubstr("Examples:\n")));
    for (const std::string& line : help.lines()) {
      EXPECT_TRUE(line.size() <= 80 || line.starts_with("    rung ")) << line;
    }
  }
}

TEST(CommandLine, BadInputIsStatusTwoWithTheNearestName) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{}, "a command is missing"},
      {{"result"}, "there is no command 'result'; did you mean 'results'?"},
      {{"help", "bset"}, "did you mean 'best'?"},
      {{"--verison"}, "did you mean '--version'?"},
      {{"--json", "ls"}, "a command must come before --json"},
      {{"ls"}, "'ls' needs DIR\nSee 'rung ls --help'."},
      {{"ls", "a", "b"}, "does not expect the argument 'b'"},
      {{"ls", "a", "--js"}, "'ls' has no flag '--js'; did you mean '--json'?"},
      {{"completion", "bsh"}, "did you mean 'bash'?"},
      {{"\x1b[2J"}, "'\\x1b[2J'"},
  };
  for (const auto& [words, message] : cases) {
    const Captured refused = run_rung(words);
    EXPECT_EQ(refused.status, 2) << refused;
    EXPECT_THAT(refused.err, AllOf(StartsWith("rung: "), HasSubstr(message)));
    EXPECT_EQ(refused.out, "");
  }
}

TEST(CommandLine, OutputThatIsLostIsAFailure) {
  const Captured full = run_rung({"--version"}, {.stdout_file = "/dev/full"});
  EXPECT_EQ(full.status, 1);
  EXPECT_EQ(full.err, "rung: the output cannot be written: No space left on device\n");
  EXPECT_EQ(CapturedProcess({"sh", "-c", "\"$0\" --version >&-", rung_program}).wait().status, 1);
}

TEST(CommandLine, GoesByTheProgramsOwnName) {
  const ScratchDir scratch;
  const std::string program = scratch.path() / "my-tuner";
  std::filesystem::create_symlink(rung_program, program);
  EXPECT_THAT(CapturedProcess({program, "ls", "-h"}).wait().out,
              AllOf(HasSubstr("  my-tuner ls DIR"), HasSubstr("  my-tuner ls rung_results/"),
                    testing::Not(HasSubstr("rung ls"))));
  EXPECT_THAT(CapturedProcess({program, "ls"}).wait().err, StartsWith("my-tuner: "));
  EXPECT_THAT(CapturedProcess({program, "completion", "bash"}).wait().out,
              HasSubstr("complete -F _my_tuner 'my-tuner'"));
}

TEST(Completion, BashOffersCommandsFlagsChoicesAndPaths) {
  const ScratchDir scratch;
  scratch.write("my runs/file", "");
  scratch.write("my.yaml", "");
  // Each is the words as bash splits them; the last is being completed.
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"be"}, "best;"},
      {{"--v"}, "--version;"},
      {{"ls", "--s"}, "--sort;--status;"},
      {{"ls", "--json", "my"}, "my runs;"},
      {{"ls", "--limit", ""}, ";"},
      {{"best", "--mode", ""}, "min;max;"},
      {{"best", "--mode", "=", "ma"}, "max;"},
      {{"completion", "z"}, "zsh;"},
      {{"help", "res"}, "results;"},
      {{"unknown", ""}, ";"},
  };
  const std::string script = R"sh(
    source <("$0" completion bash)
    COMP_WORDS=(rung "$@") COMP_CWORD=$#
    _rung rung "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s;' "${COMPREPLY[@]}")sh";
  for (auto [words, offered] : cases) {
    words.insert(words.begin(), {"bash", "-c", script, rung_program});
    const Captured bash = CapturedProcess(words, {.dir = scratch.path()}).wait();
    EXPECT_EQ(bash.out, offered) << bash;
  }
}

/// Runs the shell's command line in an empty home, with the path of `rung` in RUNG.
void expect_from_shell(std::vector<std::string> words, const std::string& printed) {
  constexpr int not_found = 127;
  const std::string shell = words.front();
  const ScratchDir home;
  words.insert(words.begin(),
               {"env", "HOME=" + home.path().string(), "RUNG=" + std::string(rung_program)});
  const Captured ended = CapturedProcess(words, {.dir = home.path()}).wait();
  if (ended.status == not_found) {
    skip_for_missing_package("there is no " + shell);
    return;
  }
  EXPECT_EQ(ended.out, printed) << ended;
}

TEST(Completion, FishOffersCommandsAndChoices) {
  expect_from_shell({"fish", "--no-config", "-c", R"sh(
    $RUNG completion fish | source
    for line in 'rung be' 'rung best --mode ma'; complete -C $line | cut -f 1; end)sh"},
                    "best\nmax\n");
}

// zsh completes only at a terminal.
TEST(Completion, ZshLoadsTheScript) {
  expect_from_shell({"zsh", "-fc", R"sh(
    autoload compinit && compinit -u -D
    source <($RUNG completion zsh) && print $_comps[rung])sh"},
                    "_rung\n");
}

}  // namespace
}  // namespace rung::test
