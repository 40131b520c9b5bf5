// Each call that changes an experiment's directory fails in turn: once, or from then on.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cerrno>
#include <iostream>
#include <map>

#include "faults/campaign.hpp"
#include "rung/rung.hpp"
#include "support/child_process.hpp"
#include "support/driver_output.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

/// Between them they have checkpoints, pruning, exports, a class and a function.
using DiskFault = std::tuple<std::string, int, bool>;

class FailingCalls : public testing::TestWithParam<DiskFault> {
 protected:
  static ChildProcess::Ending drive(const ScratchDir& dir,
                                    std::vector<std::string> variables = {}) {
    Campaign::begin_run();
    return ChildProcess(
               {RUNG_TEST_PROGRAM_DIR "/doomed_driver", std::get<0>(GetParam()), dir.path()},
               std::move(variables))
        .wait();
  }
};

/// Before a resume, which would make lost results again.
void expect_commits_are_kept(const std::string& output, const std::filesystem::path& dir) {
  const auto steps = said(output, "stored");
  if (!steps.empty()) {
    const Analysis stored = Analysis::open(dir);
    for (const auto& [trial, count] : steps) {
      EXPECT_GE(std::ssize(stored.history(trial)), count) << "of trial " << trial;
    }
  }
}

TEST_P(FailingCalls, EndTheRunWithAnErrorOrDoNoHarmAndAResumeMendsAll) {
  const Campaign campaign;
  const auto& [scenario, cause, lasts] = GetParam();
  const QuickDir calm;
  ASSERT_EQ(drive(calm).status, 0);
  const std::string expected = outcome_of(calm.path() / "walk");

  Random random(derive_seed(static_cast<std::uint64_t>(cause) + (lasts ? 1000U : 0U), scenario));
  const auto stride = [&] { return campaign.is_whole ? 1 : 1 + random.below(80); };
  std::map<std::string, int> calls;
  for (std::uint64_t number = stride() - 1;; number += stride()) {
    const QuickDir dir;
    const auto [status, output] =
        drive(dir, {"LD_PRELOAD=" RUNG_TEST_PROGRAM_DIR "/failing_disk.so",
                    "RUNG_TEST_DISK=" + std::to_string(cause) + ' ' + std::to_string(number) + ' ' +
                        std::to_string(lasts ? 1'000'000 : number) + ' ' + dir.path().string()});
    const std::size_t at = output.find("injected ");
    if (at == std::string::npos) {
      ASSERT_EQ(status, 0) << output;
      break;
    }
    SCOPED_TRACE("call " + std::to_string(number) + ", " + output.substr(at));
    ++calls[output.substr(at + 9, output.find(' ', at + 9) - at - 9)];
    if (status != 0) {
      ASSERT_EQ(status, 2);
      EXPECT_THAT(output.substr(output.find('\n', at)), testing::HasSubstr(dir.path().string()));
      expect_commits_are_kept(output, dir.path() / "walk");
    } else {
      // The first line counts files, and SQLite may have had to leave its log.
      const std::string outcome = outcome_of(dir.path() / "walk");
      ASSERT_THAT(outcome, testing::StartsWith("finished"));
      ASSERT_EQ(outcome.substr(outcome.find('\n')), expected.substr(expected.find('\n')));
    }
    const auto [resumed, story] = drive(dir);
    ASSERT_EQ(resumed, 0) << story;
    ASSERT_EQ(outcome_of(dir.path() / "walk"), expected);
  }
  EXPECT_GE(calls.size(), campaign.is_whole ? 4 : 1);
  std::cout << scenario << ", errno " << cause << (lasts ? " for good" : " once");
  for (const auto& [call, count] : calls) {
    std::cout << ", " << count << ' ' << call;
  }
  std::cout << '\n' << std::flush;
}

INSTANTIATE_TEST_SUITE_P(Faults, FailingCalls,
                         testing::Combine(testing::Values("Retention", "ExportsFunction"),
                                          testing::Values(EIO, ENOSPC), testing::Bool()));

}  // namespace
}  // namespace rung::test
