#include "rl/backend/placement.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rl/backend/torch_backend.hpp"
#include "rl/eigen/eigen_learner.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

bool can_use_gpu(int index) {
  try {
    return index < torch_backend().count_gpus();
  } catch (const InputError&) {
    return false;
  }
}

std::optional<int> choose_gpu(const PlacementWish& wish, Trial& trial) {
  if (trial.gpus().empty()) {
    if (wish.needs_gpu) {
      throw InputError(
          "the config's 'use_gpu' is true, but the trial was granted no GPU; ask for one in its "
          "resources, or set use_gpu to false to run on the CPU");
    }
    if (wish.gpu_share > 0) {
      trial.warn("'num_gpus' asks for a GPU, but none was granted, so training runs on the CPU");
    }
    return std::nullopt;
  }
  if (wish.backend == Backend::Eigen) {
    trial.warn("the backend 'eigen' runs on the CPU, so the trial's GPU is idle");
    return std::nullopt;
  }
  const int gpu = trial.gpus().front();
  if (can_use_gpu(gpu)) {
    if (!wish.can_use_several_gpus && (trial.gpus().size() > 1 || wish.gpu_share > 1)) {
      trial.warn("a trial trains on one GPU, however many it asks for");
    }
    return gpu;
  }
  const std::string trouble = "LibTorch cannot use GPU " + std::to_string(gpu) +
                              ", because it is not there or this build has no CUDA";
  if (wish.needs_gpu || wish.gpu_share == 0) {
    throw InputError(trouble +
                     "; build with CUDA, or run on the CPU with --resources-per-trial "
                     R"('{"gpu": 0}' and without use_gpu)");
  }
  trial.warn("'num_gpus' asks for a GPU, but " + trouble + ", so training runs on the CPU");
  return std::nullopt;
}

}  // namespace

std::string Placement::describe() const {
  if (!uses_torch) {
    return std::string("eigen ") + best_kernels().name;
  }
  return gpu ? "torch cuda:" + std::to_string(*gpu) : "torch cpu";
}

void check_wish(const PlacementWish& wish, bool is_dense) {
  if (wish.backend == Backend::Eigen && (wish.needs_gpu || !is_dense)) {
    throw InputError(
        "the config's 'backend' is \"eigen\", which runs only dense networks on the CPU; leave it "
        "out");
  }
}

double gpu_to_request(const PlacementWish& wish, const Capacity& capacity) {
  const bool has_gpu = capacity.gpu.value_or(0) > 0;
  if (wish.needs_gpu && !has_gpu) {
    throw InputError(
        "the config's 'use_gpu' is true, but there is no GPU; set it to false to run on the CPU");
  }
  if (!has_gpu || wish.backend == Backend::Eigen) {
    return 0;
  }
  if (wish.can_use_several_gpus && wish.gpu_share > 1) {
    return std::min<double>(std::floor(wish.gpu_share), capacity.gpu.value_or(0));
  }
  return wish.needs_gpu && wish.gpu_share == 0 ? 1 : std::min(wish.gpu_share, 1.0);
}

Placement place(const PlacementWish& wish, bool is_dense, Trial& trial) {
  const std::optional<int> gpu = choose_gpu(wish, trial);
  const Placement placement{
      .uses_torch = gpu || !is_dense || wish.backend == Backend::Torch,
      .gpu = gpu,
      .threads = static_cast<int>(std::clamp(trial.resources().cpu, 1.0, 1024.0))};
  if (wish.is_logged) {
    trial.warn("training runs on " + placement.describe());
  }
  return placement;
}

std::unique_ptr<Learner> make_learner(LearnerSpec spec, const Placement& placement) {
  spec.gpu = placement.gpu;
  spec.threads = placement.threads;
  return placement.uses_torch ? torch_backend().make_learner(spec) : make_eigen_learner(spec);
}

}  // namespace rung::rl::detail
