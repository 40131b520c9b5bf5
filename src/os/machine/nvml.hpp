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

/// Those that this process may open, which are none if the driver does not answer. Nothing if there
/// is no such library. It makes no CUDA context.
std::optional<InstalledGpus> ask_nvml(const char* library = "libnvidia-ml.so.1");

}  // namespace rung::detail
