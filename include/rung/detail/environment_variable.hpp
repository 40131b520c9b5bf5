#pragma once

#include <cstdlib>
#include <string>

namespace rung::detail {

/// Empty if it is not set.
inline std::string environment_variable(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): rung sets variables only before threads start.
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

}  // namespace rung::detail
