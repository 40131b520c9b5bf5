#pragma once

#include <string>
#include <utility>
#include <vector>

#include "support/captured_process.hpp"

namespace rung::test {

inline constexpr const char* rung_program = RUNG_TEST_PROGRAM_DIR "/rung";

/// One of those in plugins/.
inline std::string plugin_path(const std::string& name) {
  return RUNG_TEST_PROGRAM_DIR "/" + name + "_plugin.so";
}

/// The real `rung`, in the background.
class RungProcess : public CapturedProcess {
 public:
  explicit RungProcess(std::vector<std::string> arguments, const Launch& launch = {})
      : CapturedProcess(with_program(std::move(arguments)), launch) {}

 private:
  static std::vector<std::string> with_program(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), rung_program);
    return arguments;
  }
};

/// Runs the real `rung` to its end: `run_rung({"ls", "results/mlp"}, {.dir = scratch.path()})`.
inline Captured run_rung(std::vector<std::string> arguments, const Launch& launch = {}) {
  return RungProcess(std::move(arguments), launch).wait();
}

}  // namespace rung::test
