#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "rung/error.hpp"
#include "support/captured_process.hpp"

namespace rung::test {

/// One of those that scripts/test names. Empty if it is not set.
inline std::string python_named_by(const char* variable) {
  const char* path = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return path != nullptr ? path : "";
}

/// What a script under tests/ prints. Throws if it fails.
inline std::vector<std::string> lines_from(const std::string& python, const std::string& script,
                                           std::vector<std::string> words) {
  words.insert(words.begin(), {python, "-B", RUNG_TEST_SOURCE_DIR "/" + script});
  const Captured ended = CapturedProcess(words).wait();
  if (ended.status != 0) {
    throw Error(script + " failed: " + ended.err);
  }
  return ended.lines();
}

}  // namespace rung::test
