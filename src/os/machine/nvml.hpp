#pragma once

// What NVIDIA's management library says of this machine. It comes with the driver, so it is loaded
// at run time.

#include <optional>
#include <string>
#include <vector>

namespace rung::detail {

/// A part of a GPU that is in MIG mode.
struct MigDevice {
  std::string uuid = {};
  /// The ids of its GPU instance and its compute instance, as in `/7/0`.
  std::string place = {};
};

struct InstalledGpu {
  /// Empty if it is not known.
  std::string uuid = {};
  /// CUDA can then use only its parts.
  bool is_in_mig_mode = false;
  std::vector<MigDevice> parts = {};
};

using InstalledGpus = std::vector<InstalledGpu>;

/// The GPUs that this process may open: an empty list if the driver does not answer, and no list if
/// NVML is not installed. It makes no CUDA context.
std::optional<InstalledGpus> ask_nvml(const char* library = "libnvidia-ml.so.1");

}  // namespace rung::detail
