// The real command line under each executor, killed from outside at random moments.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <iostream>
#include <thread>

#include "faults/campaign.hpp"
#include "rung/rung.hpp"
#include "support/child_process.hpp"
#include "support/file_text.hpp"
#include "support/scratch_dir.hpp"

namespace rung::test {
namespace {

constexpr int trials = 6;
constexpr int steps = 8;

constexpr const char* counting_script = R"(
  steps=$(cat "$RUNG_RESTORE/steps" 2>/dev/null || echo 0)
  while [ $steps -lt 8 ]; do
    steps=$((steps + 1)) dir=$(mktemp -d -p "$0")
    echo $steps >"$dir/steps"
    printf 'RUNG {"steps": %d, "checkpoint": "%s"}\n' $steps "$dir"
  done)";

std::vector<std::string> counting(const std::string& executor, const std::string& dir) {
  std::vector<std::string> command{"sh",
                                   "-c",
                                   R"(exec "$@" 2>&1)",
                                   "sh",
                                   std::string(RUNG_TEST_PROGRAM_DIR) + "/tuning_host",
                                   "run",
                                   "--resume",
                                   "--local-dir",
                                   dir,
                                   "--num-cpus=2",
                                   "--max-failures=0",
                                   "--checkpoint-freq=2",
                                   "--keep-checkpoints-num=1",
                                   "--num-samples=" + std::to_string(trials),
                                   "--stop={training_iteration: " + std::to_string(steps) + "}"};
  if (executor == "program") {
    command.insert(command.end(), {"--", "sh", "-c", counting_script, dir});
  } else {
    command.insert(command.end(),
                   {"--run=Counter", "--config={naps: 0.002}", "--executor", executor});
  }
  return command;
}

/// How far each trial's stored history goes, and one further once it has ended.
std::vector<std::size_t> headway_in(const std::filesystem::path& dir) {
  std::vector<std::size_t> headway(trials);
  try {
    const Analysis analysis = Analysis::open(dir);
    for (const TrialInfo& trial : analysis.trials()) {
      headway.at(static_cast<std::size_t>(trial.id)) =
          analysis.history(trial.id).size() + (trial.is_finished() ? 1 : 0);
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): there is no store yet.
  }
  return headway;
}

void expect_each_step_once(const std::filesystem::path& dir) {
  const Analysis analysis = Analysis::open(dir);
  EXPECT_EQ(analysis.warnings(), std::vector<std::string>());
  ASSERT_EQ(analysis.trials().size(), trials);
  for (const TrialInfo& trial : analysis.trials()) {
    EXPECT_EQ(trial.status, TrialStatus::Terminated) << trial.error;
    std::vector<int> counted;
    for (const Result& result : analysis.history(trial.id)) {
      counted.push_back(result.get<int>("steps"));
    }
    EXPECT_EQ(counted, (std::vector{1, 2, 3, 4, 5, 6, 7, steps}));
    EXPECT_EQ(std::ranges::count(text_of(analysis.dir(trial.id) / "result.json"), '\n'), steps);
    for (const CheckpointInfo& kept : trial.checkpoints) {
      EXPECT_TRUE(exists(kept.path / ".rung_checkpoint.json")) << kept.path;
    }
  }
}

class RealKills : public testing::TestWithParam<std::string> {};

TEST_P(RealKills, LoseNothingThatAReaderHasSeen) {
  const Campaign campaign;
  Random random(derive_seed(campaign.seed, GetParam()));
  int kills = 0;
  int runs = 0;
  for (; kills < (campaign.is_whole ? 250 : 10); ++runs) {
    Campaign::begin_run();
    const ScratchDir scratch;
    const std::filesystem::path dir = scratch.path() / "default";
    // The lives grow, so that a slow machine gets to the end too.
    for (std::uint64_t longest = 40'000;; longest += longest / 10) {
      ChildProcess driver(counting(GetParam(), scratch.path()));
      std::this_thread::sleep_for(std::chrono::microseconds(random.below(longest)));
      const std::vector<std::size_t> seen = headway_in(dir);
      std::this_thread::sleep_for(std::chrono::microseconds(random.below(2000)));
      driver.send(SIGKILL);
      const auto [status, output] = driver.wait();
      ASSERT_TRUE(std::ranges::equal(seen, headway_in(dir), std::less_equal()));
      if (status != 128 + SIGKILL) {
        EXPECT_EQ(status, 0) << output;
        break;
      }
      ++kills;
    }
    expect_each_step_once(dir);
    ASSERT_FALSE(HasFailure());
  }
  std::cout << GetParam() << ": " << kills << " kills in " << runs << " runs\n" << std::flush;
}

INSTANTIATE_TEST_SUITE_P(Faults, RealKills,
                         testing::Values("thread", "inline", "process", "program"),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace rung::test
