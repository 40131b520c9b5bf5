#include "executors/attempt/supervision.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <vector>

#include "core/text/strings.hpp"
#include "os/machine/gpus.hpp"
#include "rung/detail/environment_variable.hpp"

namespace rung::detail {

std::string visible_devices(const std::vector<int>& gpus) {
  std::istringstream list(environment_variable("CUDA_VISIBLE_DEVICES"));
  std::vector<std::string> ours;
  for (std::string device; std::getline(list >> std::ws, device, ',');) {
    ours.push_back(device);
  }
  if (ours.empty() && !gpus.empty()) {
    // A MIG device has no index.
    ours = visible_gpus(this_machine()).names;
  }
  std::string theirs;
  for (const int gpu : gpus) {
    theirs += theirs.empty() ? "" : ",";
    theirs += gpu < std::ssize(ours) ? ours[static_cast<std::size_t>(gpu)] : std::to_string(gpu);
  }
  return theirs;
}

bool is_driver_interrupted_too(const std::stop_token& stop) {
  const Bell bell;
  const std::stop_callback ring(stop, [&] { bell.ring(); });
  return wait_for_input({&bell.descriptor()}, 0.25) != 0;
}

ChildOptions confined_to(const Resources& resources, const std::vector<int>& gpus, int node) {
  ChildOptions options{.variables = {{"CUDA_VISIBLE_DEVICES", visible_devices(gpus)},
                                     {"RUNG_NODE", std::to_string(node)}},
                       .memory_limit_bytes = resources.memory_bytes};
  const auto threads = static_cast<std::int64_t>(std::max(std::floor(resources.cpu), 1.0));
  for (const char* name :
       {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS"}) {
    options.variables[name] = std::to_string(threads);
  }
  return options;
}

std::string memory_limit_note(const Resources& resources) {
  const double mebibytes = static_cast<double>(resources.memory_bytes) / (1U << 20U);
  return mebibytes > 0
             ? fmt::format("; its memory was limited to {} MiB", significant(mebibytes, 6))
             : "";
}

}  // namespace rung::detail
