#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace rung::detail {

/// What the system says of this process, before the limits that its files hold.
struct Machine {
  /// Where `proc`, `sys` and `dev` are.
  std::filesystem::path root = "/";
  int cpus_in_affinity_mask = 1;
  std::int64_t physical_memory_bytes = 0;
  std::optional<std::string> cuda_visible_devices = {};
};

Machine this_machine();

// A file that is missing or malformed sets no limit.

/// A control group's quota is rounded up, so that a trial of one CPU always fits.
int usable_cpus(const Machine& machine);
std::int64_t usable_memory_bytes(const Machine& machine);
/// How many devices CUDA would list. It opens none of them, which can take seconds.
int visible_gpus(const Machine& machine);

}  // namespace rung::detail
