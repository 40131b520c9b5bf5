// Python's tools on rung's files. tests/output/ has TensorBoard.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "cli/listed_experiment.hpp"
#include "support/missing_package.hpp"
#include "support/python.hpp"

namespace rung::test {
namespace {

/// Its loss is lowest in the second step, and NaN in the third.
class Dipping : public Trainable {
 public:
  Result step() override { return {{"loss", losses_.at(steps_++)}}; }
  void save(const std::filesystem::path& /*dir*/) override {}
  void restore(const std::filesystem::path& /*dir*/) override {}

 private:
  std::array<double, 4> losses_ = {2.5, 1.5, std::nan(""), HUGE_VAL};
  std::size_t steps_ = 0;
};

class OtherReaders : public ListedExperiment {
 protected:
  Analysis store_class() const {
    return run({.name = "class",
                .trainable = trainable<Dipping>(),
                .space = {{"lr", 0.5}},
                .stop = {.at_least = {{"training_iteration", 4}}},
                .checkpoints = {.every_iterations = 2},
                .storage = experiment_.storage});
  }
};

TEST_F(OtherReaders, PandasReadsTheLogFilesAndTheListings) {
  const std::string python = python_named_by("RUNG_TEST_PYTHON");
  if (python.empty()) {
    skip_for_missing_package("RUNG_TEST_PYTHON names no Python with pandas");
    return;
  }
  const Analysis analysis = store_class();
  run_rung({"results", analysis.dir(), "--csv"}, {.stdout_file = scratch_.path() / "results.csv"});
  run_rung({"results", analysis.dir()}, {.stdout_file = scratch_.path() / "results.jsonl"});
  const Captured pandas = CapturedProcess({python, RUNG_TEST_SOURCE_DIR "/cli/read_with_pandas.py",
                                           analysis.dir(0), scratch_.path()})
                              .wait();
  const std::string found = analysis.trial(0).label + " [1, 2, 3, 4] [2.5, 1.5, nan, inf]";
  EXPECT_EQ(pandas.lines(), std::vector(4, found)) << pandas;
}

TEST_F(OtherReaders, RayReadsATrialWithItsCheckpoints) {
  const std::string python = python_named_by("RUNG_TEST_RAY_PYTHON");
  if (python.empty()) {
    skip_for_missing_package("RUNG_TEST_RAY_PYTHON names no Python with Ray");
    return;
  }
  const std::string reader = RUNG_TEST_SOURCE_DIR "/cli/read_with_ray.py";
  const Captured ray = CapturedProcess({"unshare", geteuid() == 0 ? "-n" : "-rn", python, reader,
                                        store_class().dir(0), store().dir(2)})
                           .wait();
  EXPECT_THAT(ray.lines(),
              testing::ElementsAre(
                  "{'lr': 0.5} [2.5, 1.5, nan, inf] [2, 4] checkpoint_000001 checkpoint_000000",
                  "{'data': 'digits', 'net': {'width': 32}} [1.25, 0.25] [2] checkpoint_000000 "
                  "checkpoint_000000"))
      << ray;
}

}  // namespace
}  // namespace rung::test
