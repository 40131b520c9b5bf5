#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "support/child_process.hpp"

namespace rung::test {

/// One of the archives that README.md lists.
inline void unpack(const std::string& name, const std::filesystem::path& into) {
  const std::string archive = RUNG_TEST_SOURCE_DIR "/formats/" + name + ".tar.gz";
  if (ChildProcess({"tar", "-xf", archive, "-C", into}).wait().status != 0) {
    throw std::runtime_error("could not unpack " + archive);
  }
}

}  // namespace rung::test
