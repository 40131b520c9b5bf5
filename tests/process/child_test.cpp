#include "os/process/child.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "executors/attempt/supervision.hpp"
#include "os/process/child_output.hpp"
#include "support/captured_process.hpp"
#include "support/file_text.hpp"
#include "support/processes.hpp"
#include "support/scratch_dir.hpp"

namespace rung::detail {
namespace {

using test::is_running;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

ChildOptions shell(const std::string& script, ChildOptions options = {}) {
  options.file = "/bin/sh";
  options.arguments = {"sh", "-c", script};
  return options;
}

std::string first_line_from(Child& child) {
  std::string text;
  while (child.out() && !text.ends_with('\n')) {
    wait_for_input({&child.out()});
    text += child.out().read_some();
  }
  return text;
}

ChildEnding await_ending(Child& child) {
  while (!child.ending()) {
    wait_for_input({&child.news()});
    child.take_news();
  }
  return *child.ending();
}

std::vector<std::int64_t> pids_in(const std::string& line) {
  std::vector<std::int64_t> pids;
  std::istringstream words(line);
  for (std::int64_t pid = 0; words >> pid;) {
    pids.push_back(pid);
  }
  return pids;
}

/// Prints its own id, a child's, and that of a daemon in another session whose parent is gone.
constexpr const char* family =
    "sleep 600 & echo $$ $! $(setsid sh -c 'sleep 600 >/dev/null & echo $!'); wait";

TEST(Child, RunsAFunctionWithOnlyTheDescriptorsThatItWasGiven) {
  const DescriptorPair withheld = make_pipe();
  Child child({.function = [] {
    int open = 0;
    for (int descriptor = 0; descriptor < 64; ++descriptor) {
      open += ::fcntl(descriptor, F_GETFD) >= 0 ? 1 : 0;
    }
    ::_exit(open);
  }});
  EXPECT_EQ(await_ending(child).describe(), "exited with status 3");
}

TEST(Child, AHelperOutlastsInterruptsAndWritesWhereItIsTold) {
  DescriptorPair output = make_pipe();
  Child child(shell("kill -INT $$; kill -TERM $$; kill -HUP $$; echo out; echo err >&2",
                    {.output_descriptor = output.theirs.number(), .is_helper = true}));
  EXPECT_TRUE(await_ending(child).is_success());
  EXPECT_EQ(output.ours.read_some(), "out\nerr\n");
}

TEST(Child, TellsHowItEnded) {
  for (const auto& [script, story] :
       {std::pair("exit 0", "exited with status 0"), std::pair("exit 7", "exited with status 7"),
        std::pair("kill -SEGV $$", "was killed by SIGSEGV (Segmentation fault)"),
        std::pair("kill -40 $$", "was killed by signal 40")}) {
    Child child(shell(script));
    EXPECT_EQ(await_ending(child).describe(), story);
  }
}

TEST(Child, SaysWhyItCannotStart) {
  EXPECT_THAT([] { Child({.file = "/no/such/file", .arguments = {"x"}}); },
              testing::ThrowsMessage<Error>(HasSubstr("'/no/such/file': No such file")));
}

TEST(Child, InheritsNoDescriptorsAndNoSignalSettings) {
  const Descriptor careless(::open("/dev/null", O_RDONLY));
  const auto earlier = std::signal(SIGPIPE, SIG_IGN);
  const auto earlier_hang_up = std::signal(SIGHUP, SIG_DFL);
  Child child(shell("echo $(ls /proc/self/fd) $(grep -E 'Sig(Ign|Blk)' /proc/self/status)"));
  std::signal(SIGPIPE, earlier);
  std::signal(SIGHUP, earlier_hang_up);
  // The fourth is the directory that ls reads.
  EXPECT_THAT(first_line_from(child),
              testing::MatchesRegex("0 1 2 3 SigBlk: 0+ SigIgn: 0+(180000000)?\n"));
}

TEST(Child, StartsFromSeveralThreadsAtOnceAndCanAbort) {
  const auto earlier = std::signal(SIGABRT, SIG_IGN);
  const auto start_some = [] {
    for (int i = 0; i < 10; ++i) {
      Child child(shell("ulimit -c 0; kill -ABRT $$"));
      EXPECT_EQ(await_ending(child).signal, SIGABRT);
    }
  };
  {
    const std::jthread other(start_some);
    start_some();
  }
  std::signal(SIGABRT, earlier);
}

TEST(Child, IgnoresAHangUpIfItsHostDoes) {
  const auto earlier = std::signal(SIGHUP, SIG_IGN);
  Child child(shell("kill -HUP $$; exit 3"));
  std::signal(SIGHUP, earlier);
  EXPECT_EQ(await_ending(child).status, 3);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(Child, AHelpersKeeperHoldsNoCopyOfWhatTrialsHaveAllocated) {
  std::jthread([] {
    const std::string rollout(std::size_t{64} << 20U, 'r');
    const std::vector<std::string> frames(8192, std::string(8192, 'f'));
    Child child(shell("sleep 600 & echo $PPID $!; wait", {.is_helper = true}));
    const std::vector<std::int64_t> pids = pids_in(first_line_from(child));
    const std::string status = test::text_of("/proc/" + std::to_string(pids.at(0)) + "/status");
    EXPECT_LT(std::stoi(status.substr(status.find("RssAnon:") + 8)), 16 << 10);
    child.kill();
    EXPECT_FALSE(is_running(pids.at(1)));
    EXPECT_EQ(rollout.back(), 'r');
    EXPECT_EQ(frames.back().back(), 'f');
  }).join();
}
#endif

TEST(Child, WorksInAHostThatIgnoresItsChildren) {
  const auto earlier = std::signal(SIGCHLD, SIG_IGN);
  {
    Child child(shell("exit 3"));
    EXPECT_EQ(await_ending(child).status, 3);
  }
  std::signal(SIGCHLD, earlier);
}

TEST(Child, OutlivesTheThreadThatStartedIt) {
  std::optional<Child> child;
  std::thread([&] { child.emplace(shell("sleep 0.1; exit 5")); }).join();
  EXPECT_EQ(await_ending(*child).status, 5);
}

TEST(Child, TakesItsDescendantsAlong) {
  Child child(shell(family));
  const std::vector<std::int64_t> pids = pids_in(first_line_from(child));
  ASSERT_EQ(pids.size(), 3);
  EXPECT_EQ(pids[0], child.pid());
  EXPECT_TRUE(std::ranges::all_of(pids, is_running));
  child.kill();
  EXPECT_TRUE(std::ranges::none_of(pids, is_running));
  EXPECT_EQ(child.ending()->signal, SIGKILL);
}

TEST(Child, TerminatesItsGroupAndItsOrphans) {
  Child child(shell(family));
  const std::vector<std::int64_t> pids = pids_in(first_line_from(child));
  child.terminate();
  EXPECT_TRUE(test::comes_true([&] {
    child.take_news();
    return child.is_gone();
  }));
  EXPECT_TRUE(std::ranges::none_of(pids, is_running));
  EXPECT_EQ(child.ending()->signal, SIGTERM);
}

TEST(Child, LeavesItsDescendantsTimeAfterItsOwnEnd) {
  Child child(shell("sleep 600 & echo $!"));
  const std::int64_t left = pids_in(first_line_from(child)).at(0);
  EXPECT_TRUE(await_ending(child).is_success());
  EXPECT_FALSE(child.is_gone());
  EXPECT_TRUE(is_running(left));
}

TEST(Child, HasAKeeperThatCannotBeTakenForTheDriver) {
  Child child(shell("echo $(tr -d '\\0' </proc/$PPID/cmdline) $(cat /proc/$PPID/comm)"));
  EXPECT_EQ(first_line_from(child), "trial-keeper trial-keeper\n");
}

TEST(Child, EndsIfItsKeeperIsKilled) {
  Child child(shell("sleep 600 & echo $PPID $$ $!; wait"));
  const std::vector<std::int64_t> pids = pids_in(first_line_from(child));
  ::kill(static_cast<pid_t>(pids.at(0)), SIGKILL);
  EXPECT_EQ(await_ending(child).signal, SIGKILL);
  EXPECT_TRUE(test::comes_true([&] { return std::ranges::none_of(pids, is_running); }));
}

TEST(Child, IsConfinedToItsGrant) {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  ::setenv("CUDA_VISIBLE_DEVICES", "5, GPU-abc,7", 1);
  const ChildOptions options = confined_to({.cpu = 2.5, .memory_bytes = 64 << 20}, {1, 2}, 3);
  ::unsetenv("CUDA_VISIBLE_DEVICES");
  // NOLINTEND(concurrency-mt-unsafe)
  Child child(
      shell("echo $CUDA_VISIBLE_DEVICES $OMP_NUM_THREADS $MKL_NUM_THREADS $RUNG_NODE "
            "$(ulimit -d) $(cat /proc/$$/oom_score_adj)",
            options));
  EXPECT_EQ(first_line_from(child), "GPU-abc,7 2 2 3 65536 1000\n");
}

TEST(ChildOutput, KeepsWholeLinesOfTheEndOfStderr) {
  const test::ScratchDir dir;
  ChildOutput output(dir.path() / "log", dir.path() / "log");
  EXPECT_EQ(output.last_words(), "");
  output.write_out("out\n");
  for (int line = 0; line < 1000; ++line) {
    output.write_err("line " + std::to_string(line) + " \xff\n");
  }
  EXPECT_THAT(output.last_words(), StartsWith("\nThe end of its stderr:\nline "));
  EXPECT_THAT(output.last_words(), EndsWith("line 999 \uFFFD"));
  EXPECT_THAT(output.last_words(), Not(HasSubstr("line 500 ")));
  EXPECT_THAT(test::text_of(dir.path() / "log"), StartsWith("out\nline 0 \xff\n"));
}

}  // namespace
}  // namespace rung::detail
