// The files in examples/programs, run as their comments say.

#include <cstdlib>

#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"
#include "support/missing_package.hpp"

namespace rung::test {
namespace {

class ProgramExamples : public RunRig {
 protected:
  Captured run_example(const std::string& name, Words flags = {}) const {
    flags.insert(flags.begin(),
                 {"run", "-f", name + ".yaml", "--local-dir", dir_.path() / "rung_results"});
    return run_rung(flags, {.dir = RUNG_TEST_SOURCE_DIR "/../examples/programs"});
  }
};

TEST_F(ProgramExamples, TheShellScriptIsStoppedEarlyAndSaves) {
  ASSERT_TRUE(ended(run_example("descend", {"--max-concurrent", "1"}), 0));
  const Analysis analysis = stored("descend");
  EXPECT_LT(analysis.best().last_result.number("loss"), 0.01);
  EXPECT_EQ(analysis.best().checkpoints.size(), 9);
  EXPECT_THAT(analysis.trials(),
              testing::Contains(testing::Field(&TrialInfo::checkpoints, testing::SizeIs(1))));
}

TEST_F(ProgramExamples, EveryChoiceOfCompilerFlagsIsTimedAndGivesTheSameProduct) {
  // The trials' directories must allow programs to run, which /dev/shm may not.
  const ScratchDir results;
  ASSERT_TRUE(ended(
      run_example("compiler_flags", {"--config", "{tile: 16}", "--local-dir", results.path()}), 0));
  const Analysis analysis = Analysis::open(results.path() / "compiler_flags");
  ASSERT_EQ(analysis.trials().size(), 6);
  for (const TrialInfo& trial : analysis.trials()) {
    EXPECT_GT(trial.last_result.number("milliseconds"), 0);
    EXPECT_EQ(trial.last_result.number("checksum").value(),
              analysis.best().last_result.number("checksum"));
  }
}

TEST_F(ProgramExamples, ThePyTorchScriptLearnsAndGoesOnFromACheckpoint) {
  const char* python = std::getenv("RUNG_TEST_TORCH_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  if (python == nullptr) {
    skip_for_missing_package("RUNG_TEST_TORCH_PYTHON names no Python with PyTorch");
    return;
  }
  const auto train = [&](const std::string& name, Words flags) {
    flags.insert(flags.end(),
                 {"--name", name, "--num-samples", "1", "--config",
                  "{width: 32, optimizer: {lr: 0.1, momentum: 0.9}}", "--", python, "spirals.py"});
    EXPECT_TRUE(ended(run_example("spirals", flags), 0));
    return stored(name);
  };
  const Analysis whole = train("whole", {});
  EXPECT_GT(whole.best().last_result.number("accuracy"), 0.95);

  const Analysis begun = train("begun", {"--stop", "{training_iteration: 5}"});
  const Analysis rest = train("rest", {"--restore", begun.best_checkpoint(0)->path});
  EXPECT_EQ(rest.best().last_result.number("loss"), whole.best().last_result.number("loss"));
}

}  // namespace
}  // namespace rung::test
