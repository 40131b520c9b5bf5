#pragma once

#include <memory>
#include <optional>
#include <string>

#include "rl/networks/learner.hpp"
#include "rl/networks/torch_backend.hpp"
#include "rung/resources.hpp"
#include "rung/trial.hpp"

namespace rung::rl::detail {

enum class Backend { Auto, Eigen, Torch };

/// The back end and the device that a config asks for.
struct PlacementRequest {
  Backend backend = Backend::Auto;
  /// From `use_gpu`. Getting no GPU is then an error.
  bool needs_gpu = false;
  /// RLlib's `num_gpus`, which falls back on the CPU.
  double gpu_share = 0;
  bool is_logged = false;
  bool can_use_several_gpus = false;
};

struct Placement {
  bool uses_torch = false;
  std::optional<int> gpu = {};
  int threads = 1;

  /// Such as `eigen avx2` or `torch cuda:0`.
  std::string describe() const;
};

/// Throws `InputError` if the request contradicts itself or the model.
void check_placement(const PlacementRequest& request, bool is_dense);

/// How much of a GPU to ask a pool for.
double gpu_to_request(const PlacementRequest& request, const Capacity& capacity);

/// Why that GPU cannot be used, with the remedy. Empty if it can.
std::string gpu_problem(const GpuProbe& probe, int gpu);

/// Chooses the back end and the device, from the request and the trial's resources.
Placement place(const PlacementRequest& request, bool is_dense, Trial& trial);

std::unique_ptr<Learner> make_learner(LearnerSpec spec, const Placement& placement);

}  // namespace rung::rl::detail
