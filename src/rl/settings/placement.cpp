#include "rl/settings/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "rl/eigen/eigen_learner.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

/// Why one of the GPUs cannot be used, or an empty string.
std::string trouble_with(std::span<const int> gpus) {
  for (const int gpu : gpus) {
    std::string obstacle;
    try {
      obstacle = gpu_problem(torch_backend().probe_gpu(gpu), gpu);
    } catch (const InputError& absence) {
      obstacle = absence.what();
    }
    if (!obstacle.empty()) {
      return fmt::format("GPU {} cannot be used: {}", gpu, obstacle);
    }
  }
  return "";
}

std::optional<int> choose_gpu(const PlacementRequest& request, Trial& trial) {
  if (trial.gpus().empty()) {
    if (request.needs_gpu) {
      throw InputError(ErrorDetails{.key = "use_gpu",
                                    .message =
                                        "the config's 'use_gpu' is true, but the trial was granted "
                                        "no GPU; ask for one in its "
                                        "resources, or set use_gpu to false to run on the CPU"});
    }
    if (request.gpu_share > 0) {
      trial.warn("'num_gpus' asks for a GPU, but none was granted, so training runs on the CPU");
    }
    return std::nullopt;
  }
  if (request.backend == Backend::Eigen) {
    trial.warn("the backend 'eigen' runs on the CPU, so the trial's GPU is idle");
    return std::nullopt;
  }
  const std::vector<int>& gpus = trial.gpus();
  const std::string trouble =
      trouble_with(std::span(gpus).first(request.can_use_several_gpus ? gpus.size() : 1));
  if (trouble.empty()) {
    if (!request.can_use_several_gpus && (gpus.size() > 1 || request.gpu_share > 1)) {
      trial.warn("a trial trains on one GPU, however many it asks for");
    }
    return gpus.front();
  }
  if (request.needs_gpu || request.gpu_share == 0) {
    throw InputError(
        trouble + ". Or run on the CPU, with no GPU in the trial's resources and without use_gpu");
  }
  trial.warn("'num_gpus' asks for a GPU, but training runs on the CPU, because " + trouble);
  return std::nullopt;
}

}  // namespace

std::string gpu_problem(const GpuProbe& probe, int gpu) {
  if (!probe.has_cuda) {
    return "this LibTorch has no CUDA; build rung against one that has, as scripts/gpu does";
  }
  // The lines after the first are hints for debugging a kernel.
  const std::string said =
      fmt::format(" (LibTorch says: {})", probe.failure.substr(0, probe.failure.find('\n')));
  const auto mentions = [&](const char* words) {
    return probe.failure.find(words) != std::string::npos;
  };
  if (mentions("no kernel image")) {
    return fmt::format(
        "this LibTorch has no code for the card{}; build rung against one that has, which for a "
        "card older than Turing means CUDA 12.6 and not 13",
        said);
  }
  if (mentions("too old")) {
    return fmt::format(
        "the driver is too old for this LibTorch's CUDA{}; update it, or build rung against a "
        "LibTorch for an older CUDA",
        said);
  }
  if (!probe.failure.empty()) {
    return fmt::format("CUDA fails{}; see what nvidia-smi reports, and CUDA_VISIBLE_DEVICES", said);
  }
  if (gpu >= probe.gpus) {
    return fmt::format(
        "LibTorch finds only {}; check the GPUs that the run was given, and CUDA_VISIBLE_DEVICES",
        probe.gpus);
  }
  return "";
}

std::string Placement::describe() const {
  if (!uses_torch) {
    return std::string("eigen ") + best_kernels().name;
  }
  return gpu ? fmt::format("torch cuda:{}", *gpu) : "torch cpu";
}

void check_placement(const PlacementRequest& request, bool is_dense) {
  if (request.backend == Backend::Eigen && (request.needs_gpu || !is_dense)) {
    throw InputError(ErrorDetails{.key = "backend",
                                  .message = "the config's 'backend' is \"eigen\", which runs only "
                                             "dense networks on the CPU; leave it "
                                             "out"});
  }
}

double gpu_to_request(const PlacementRequest& request, const Capacity& capacity) {
  const bool has_gpu = capacity.gpu.value_or(0) > 0;
  if (request.needs_gpu && !has_gpu) {
    throw InputError(ErrorDetails{.key = "use_gpu",
                                  .message = "the config's 'use_gpu' is true, but there is no GPU; "
                                             "set it to false to run on the CPU"});
  }
  if (!has_gpu || request.backend == Backend::Eigen) {
    return 0;
  }
  if (request.can_use_several_gpus && request.gpu_share > 1) {
    return std::min<double>(std::floor(request.gpu_share), capacity.gpu.value_or(0));
  }
  return request.needs_gpu && request.gpu_share == 0 ? 1 : std::min(request.gpu_share, 1.0);
}

Placement place(const PlacementRequest& request, bool is_dense, Trial& trial) {
  const std::optional<int> gpu = choose_gpu(request, trial);
  const Placement placement{
      .uses_torch = gpu || !is_dense || request.backend == Backend::Torch,
      .gpu = gpu,
      .threads = static_cast<int>(std::clamp(trial.resources().cpu, 1.0, 1024.0))};
  if (request.is_logged) {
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
