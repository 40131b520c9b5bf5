#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "cli/spec/document.hpp"
#include "rung/analysis.hpp"
#include "support/captured_process.hpp"
#include "support/file_text.hpp"
#include "support/scratch_dir.hpp"

namespace rung::test {

/// From JSON, or YAML's flow style.
inline Value value_from(std::string_view text) {
  spec::Notices ignored;
  return spec::read_argument(text, "--test", ignored).to_value();
}

/// Runs `tuning_host run ...`, a real process with trainables of its own, in a new directory.
class RunRig : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  static Words run_command_line(const Words& arguments) {
    Words command{RUNG_TEST_PROGRAM_DIR "/tuning_host", "run"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
  }

  Captured run(const Words& arguments) const {
    return CapturedProcess(run_command_line(arguments), {.dir = dir_.path()}).wait();
  }

  /// With the text in `tune.yaml`.
  Captured run_file(std::string_view text, Words flags = {}) const {
    dir_.write("tune.yaml", text);
    flags.insert(flags.begin(), {"-f", "tune.yaml"});
    return run(flags);
  }

  Analysis stored(const std::string& name = "default") const {
    return Analysis::open(dir_.path() / "rung_results" / name);
  }

  bool exists(const std::filesystem::path& path) const {
    return std::filesystem::exists(dir_.path() / path);
  }

  QuickDir dir_;
};

inline testing::AssertionResult ended(const Captured& ran, int status,
                                      std::string_view words = "") {
  if (ran.status == status && ran.err.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "wanted " << status << " and '" << words << "', but " << ran;
}

}  // namespace rung::test
