#include "os/machine/nvml.hpp"

#include <dlfcn.h>

#include <array>

namespace rung::detail {
namespace {

// As in nvml.h.
using NvmlDevice = struct NvmlDeviceState*;
constexpr int nvml_success = 0;
constexpr unsigned nvml_mig_enabled = 1;
constexpr unsigned nvml_uuid_size = 96;

class Nvml {
 public:
  explicit Nvml(void* library) : library_(library) {}

  /// Whether it succeeded. A driver from before MIG lacks some functions.
  /// NVML's own enum and handle types match these in the ABI, but not by name.
  template <class... Arguments>
  __attribute__((no_sanitize("undefined"))) bool call(const char* name,
                                                      Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library_, name));
    return function != nullptr && function(arguments...) == nvml_success;
  }

  InstalledGpus gpus() const {
    InstalledGpus all;
    const unsigned count = number("nvmlDeviceGetCount_v2");
    for (unsigned index = 0; index < count; ++index) {
      // The count includes those that a control group forbids, which CUDA passes over too.
      if (NvmlDevice gpu = nullptr; call("nvmlDeviceGetHandleByIndex_v2", index, &gpu)) {
        all.push_back({.uuid = uuid_of(gpu), .is_in_mig_mode = is_in_mig_mode(gpu)});
        if (all.back().is_in_mig_mode) {
          all.back().parts = parts_of(gpu);
        }
      }
    }
    return all;
  }

 private:
  template <class... Arguments>
  unsigned number(const char* name, Arguments... arguments) const {
    unsigned answer = 0;
    return call(name, arguments..., &answer) ? answer : 0;
  }

  std::string uuid_of(NvmlDevice device) const {
    std::array<char, nvml_uuid_size + 1> text{};
    return call("nvmlDeviceGetUUID", device, text.data(), nvml_uuid_size) ? text.data() : "";
  }

  bool is_in_mig_mode(NvmlDevice gpu) const {
    unsigned now = 0;
    unsigned after_reset = 0;
    return call("nvmlDeviceGetMigMode", gpu, &now, &after_reset) && now == nvml_mig_enabled;
  }

  std::vector<MigDevice> parts_of(NvmlDevice gpu) const {
    std::vector<MigDevice> parts;
    const unsigned most = number("nvmlDeviceGetMaxMigDeviceCount", gpu);
    for (unsigned index = 0; index < most; ++index) {
      // Not every index has a MIG device.
      if (NvmlDevice part = nullptr;
          call("nvmlDeviceGetMigDeviceHandleByIndex", gpu, index, &part)) {
        std::string place;
        for (const char* id : {"nvmlDeviceGetGpuInstanceId", "nvmlDeviceGetComputeInstanceId"}) {
          place.append("/").append(std::to_string(number(id, part)));
        }
        parts.push_back({.uuid = uuid_of(part), .place = place});
      }
    }
    return parts;
  }

  void* library_;
};

}  // namespace

std::optional<InstalledGpus> ask_nvml(const char* library) {
  // It stays loaded, since it may have left threads or exit handlers.
  void* const handle = ::dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) {
    return std::nullopt;
  }
  const Nvml nvml(handle);
  if (!nvml.call("nvmlInit_v2")) {
    return InstalledGpus();
  }
  InstalledGpus gpus = nvml.gpus();
  nvml.call("nvmlShutdown");
  return gpus;
}

}  // namespace rung::detail
