#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include "rl/simulators/workers.hpp"
#include "rung/config.hpp"

namespace rung::rl::detail {

/// How copies map to RLlib's workers. A Python environment gets this in its `EnvContext`.
struct WorkerLayout {
  /// With 0, all copies belong to RLlib's local worker.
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
  WorkerLayout layout = {};
};

/// Copies that are shared out among processes, which step at the same time.
std::unique_ptr<VectorEnvironment> make_remote_environment(RemoteOptions options);

}  // namespace rung::rl::detail
