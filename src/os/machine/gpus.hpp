#pragma once

#include <string>
#include <vector>

#include "os/machine/machine.hpp"

namespace rung::detail {

struct VisibleGpus {
  /// For each device, the CUDA_VISIBLE_DEVICES that leaves a child with it alone.
  std::vector<std::string> names = {};
  /// One process can then count on the first device only.
  bool has_mig_device = false;
};

/// The devices that CUDA_VISIBLE_DEVICES leaves, read as CUDA reads it. A MIG device counts as one.
VisibleGpus visible_gpus(const Machine& machine);

}  // namespace rung::detail
