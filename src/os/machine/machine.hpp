#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "os/machine/nvml.hpp"

namespace rung::detail {

/// What the system says of this process, before the limits that its files hold.
struct Machine {
  /// Where `proc`, `sys` and `dev` are.
  std::filesystem::path root = "/";
  int cpus_in_affinity_mask = 1;
  std::int64_t physical_memory_bytes = 0;
  std::optional<std::string> cuda_visible_devices = {};
  /// As `ask_nvml`, which is slow and so is called only on need.
  std::function<std::optional<InstalledGpus>()> ask_for_gpus = [] { return std::nullopt; };
};

Machine this_machine();

// A file that is missing or malformed sets no limit.

/// A control group's quota is rounded up, so that a trial of one CPU always fits.
int usable_cpus(const Machine& machine);
std::int64_t usable_memory_bytes(const Machine& machine);

}  // namespace rung::detail
