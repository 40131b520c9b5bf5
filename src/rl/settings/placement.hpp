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

/// What a config asks for.
struct PlacementWish {
  Backend backend = Backend::Auto;
  /// `use_gpu`, which it is an error not to get.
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

/// Throws `InputError` if the wish contradicts itself or the model.
void check_wish(const PlacementWish& wish, bool is_dense);

/// How much of a GPU to ask a pool for.
double gpu_to_request(const PlacementWish& wish, const Capacity& capacity);

/// Why that GPU cannot be used, with the remedy. Empty if it can.
std::string obstacle_in(const GpuProbe& probe, int gpu);

/// Settles a wish against what the trial was granted.
Placement place(const PlacementWish& wish, bool is_dense, Trial& trial);

std::unique_ptr<Learner> make_learner(LearnerSpec spec, const Placement& placement);

}  // namespace rung::rl::detail
