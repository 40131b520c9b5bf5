#pragma once

#include <cstdint>
#include <string>

#include "support/file_text.hpp"

namespace rung::test {

/// A zombie does not count: in a container, nothing may be there to reap it.
inline bool is_running(std::int64_t pid) {
  const std::string stat = text_of("/proc/" + std::to_string(pid) + "/stat");
  return !stat.empty() && stat.at(stat.rfind(')') + 2) != 'Z';
}

}  // namespace rung::test
