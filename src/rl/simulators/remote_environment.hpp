#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include "rl/simulators/workers.hpp"
#include "rung/config.hpp"

namespace rung::rl::detail {

/// Where copies stand among RLlib's workers, which a Python environment is told.
struct Seating {
  /// With none, all copies are the local worker's.
  std::size_t workers = 0;
  std::size_t copies_per_worker = 1;
  std::size_t first_copy = 0;
};

struct RemoteOptions {
  std::string env = {};
  Config env_config = {};
  /// For a C++ environment. Without it, the name is looked for in Python.
  CopiesMaker make = {};
  std::size_t copies = 1;
  std::size_t processes = 1;
  double timeout_seconds = 0;
  /// For what the simulators print. Without it, that is shown only if one fails.
  std::filesystem::path log = {};
  bool renders = false;
  Seating seating = {};
};

/// Copies that are shared out among processes, which step at the same time.
std::unique_ptr<VectorEnvironment> make_remote_environment(RemoteOptions options);

}  // namespace rung::rl::detail
