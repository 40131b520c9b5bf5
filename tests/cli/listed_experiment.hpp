#pragma once

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "cli/rung_command.hpp"
#include "rung/run.hpp"
#include "support/scratch_dir.hpp"

namespace rung::test {

/// Stores an experiment in `results/mlp`, and runs `rung` beside `results`.
class ListedExperiment : public testing::Test {
 protected:
  /// Five trials of two steps, whose last losses are 0.5, NaN, 0.25, 0.125 and 0.25. The fourth
  /// then fails, and the third has a checkpoint.
  ListedExperiment() {
    experiment_.trainable = [](Trial& trial) {
      constexpr std::array losses = {0.5, std::numeric_limits<double>::quiet_NaN(), 0.25, 0.125,
                                     0.25};
      const double loss = losses.at(static_cast<std::size_t>(trial.id()));
      trial.report({{"loss", loss + 1}, {"early", true}});
      const Result last = {{"loss", loss}, {"eval", {{"hits", 10 * trial.id()}}}};
      trial.id() == 2 ? trial.report(last, [](const std::filesystem::path&) {})
                      : trial.report(last);
      if (trial.id() == 3) {
        throw std::runtime_error("out of luck");
      }
    };
  }

  Analysis store() const { return run(experiment_); }

  /// The experiment's directory is put after the first word.
  Captured rung(std::vector<std::string> words, Launch launch = {}) const {
    words.insert(words.begin() + 1, "results/mlp");
    launch.dir = scratch_.path();
    return run_rung(std::move(words), launch);
  }

  QuickDir scratch_;
  Experiment experiment_ = {
      .name = "mlp",
      .space = {{"net", {{"width", grid({8, 16, 32, 64, 128})}}}, {"data", "digits"}},
      .objective = minimize("loss"),
      .checkpoints = {.every_iterations = 2},
      .storage = {.local_dir = scratch_.path() / "results"},
      .execution = {.executor = Executor::Inline}};
};

}  // namespace rung::test
