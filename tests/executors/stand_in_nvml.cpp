// Stands in for libnvidia-ml.so.1. STAND_IN_GPUS has a character for each GPU: `w` for a whole one,
// `x` for one that may not be opened, and a digit for one in MIG mode with so many parts. If it is
// `down`, there is no driver. GPU 1 is GPU-aa11-1, and its first part MIG-bb10-1, at /7/0.

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>

// Where the real header is installed, it checks the signatures.
#if __has_include(<nvml.h>)
#include <nvml.h>
#else
enum nvmlReturn_t {  // NOLINT(misc-use-internal-linkage): the exported functions return it.
  NVML_SUCCESS = 0,
  NVML_ERROR_UNINITIALIZED = 1,
  NVML_ERROR_NOT_SUPPORTED = 3,
  NVML_ERROR_NO_PERMISSION = 4,
  NVML_ERROR_NOT_FOUND = 6,
  NVML_ERROR_INSUFFICIENT_SIZE = 7,
  NVML_ERROR_DRIVER_NOT_LOADED = 9,
};
using nvmlDevice_t = struct nvmlDevice_st*;
#endif

struct nvmlDevice_st {
  unsigned gpu;
  int part;
};

namespace {

std::string gpus;
std::deque<nvmlDevice_st> handles;
bool is_initialised = false;

}  // namespace

extern "C" {

nvmlReturn_t nvmlInit_v2() {
  const char* given = std::getenv("STAND_IN_GPUS");  // NOLINT(concurrency-mt-unsafe)
  gpus = given != nullptr ? given : "";
  is_initialised = gpus != "down";
  return is_initialised ? NVML_SUCCESS : NVML_ERROR_DRIVER_NOT_LOADED;
}

nvmlReturn_t nvmlShutdown() {
  handles.clear();
  is_initialised = false;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(gpus.size());
  return is_initialised ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  if (gpus.at(index) == 'x') {
    return NVML_ERROR_NO_PERMISSION;
  }
  *device = &handles.emplace_back(nvmlDevice_st{index, -1});
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  if (length < 96) {
    return NVML_ERROR_INSUFFICIENT_SIZE;
  }
  const unsigned gpu = device->gpu;
  if (device->part < 0) {
    std::snprintf(uuid, length, "GPU-aa%u%u-%u", gpu, gpu, gpu);
  } else {
    std::snprintf(uuid, length, "MIG-bb%u%d-%u", gpu, device->part, gpu);
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending) {
  if (gpus.at(device->gpu) == 'w') {
    return NVML_ERROR_NOT_SUPPORTED;
  }
  *current = 1;
  *pending = 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t /*device*/, unsigned* count) {
  *count = 7;
  return NVML_SUCCESS;
}

/// Every other index is a gap.
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t* part) {
  const int number = static_cast<int>(index / 2);
  if (index % 2 != 0 || number >= gpus.at(device->gpu) - '0') {
    return NVML_ERROR_NOT_FOUND;
  }
  *part = &handles.emplace_back(nvmlDevice_st{device->gpu, number});
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned* id) {
  *id = static_cast<unsigned>(7 + device->part);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t /*device*/, unsigned* id) {
  *id = 0;
  return NVML_SUCCESS;
}
}
