#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/rig.hpp"
#include "support/captured_process.hpp"
#include "support/file_text.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {

using test::text_of;

/// Runs shell scripts as trials, in a working directory of their own.
class ProgramTest : public testing::Test {
 protected:
  ProgramTest() {
    std::filesystem::create_directory(scratch_.path() / "work");
    std::filesystem::current_path(scratch_.path() / "work");
  }

  // NOLINTBEGIN(concurrency-mt-unsafe): no run is going on.
  ~ProgramTest() override {
    std::filesystem::current_path(old_working_dir_);
    for (const auto& [name, value] : old_variables_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  void set_variable(const std::string& name, const std::string& value) {
    const char* old = std::getenv(name.c_str());
    old_variables_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }
  // NOLINTEND(concurrency-mt-unsafe)

  Experiment experiment_of(ProgramOptions options) const {
    return {.trainable = program(std::move(options)),
            .storage = {.local_dir = scratch_.path() / "results"},
            .execution = on_cpus(1)};
  }

  /// The script may call `report N [DIR]`, `await FILE`, `await_gone FILE` and `idle`.
  Experiment shell(const std::string& script, std::vector<std::string> patterns = {}) const {
    const std::string functions = R"(
      report() { echo "RUNG {\"n\": $1${2:+, \"checkpoint\": \"$2\"}}"; }
      await() { until [ -e "$1" ]; do sleep 0.005; done; }
      await_gone() { while [ -e "$1" ]; do sleep 0.005; done; }
      idle() { while :; do sleep 0.01; done; }
    )";
    return experiment_of(
        {.command = {"sh", "-c", functions + script}, .metric_patterns = std::move(patterns)});
  }

  /// Runs it in a directory that no earlier run has used.
  Analysis run_anew(Experiment experiment) {
    experiment.name = "run" + std::to_string(++runs_);
    return run(experiment);
  }

  const test::QuickDir scratch_;

 private:
  std::filesystem::path old_working_dir_ = std::filesystem::current_path();
  std::map<std::string, std::optional<std::string>> old_variables_;
  int runs_ = 0;
};

/// The `n` of each of the first trial's results.
inline Value::List counts_of(const Analysis& analysis) { return column(analysis.history(0), "n"); }

/// Waits for a file that a program makes.
inline void await_file(const std::filesystem::path& file) {
  ASSERT_TRUE(test::comes_true([&] { return std::filesystem::exists(file); }))
      << file << " was never made";
}

}  // namespace rung::rig
