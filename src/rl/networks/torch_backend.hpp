#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "rl/networks/affine.hpp"
#include "rl/networks/fused_trainer.hpp"
#include "rl/networks/learner.hpp"

namespace rung::rl::detail {

/// What came of trying a GPU.
struct GpuProbe {
  bool has_cuda = false;
  int gpus = 0;
  /// LibTorch's message, if it could not start CUDA or run a kernel.
  std::string failure = {};
};

/// All that rung asks of LibTorch.
struct TorchBackend {
  std::unique_ptr<Learner> (*make_learner)(const LearnerSpec& spec);
  /// 0 also for a LibTorch without CUDA.
  int (*count_gpus)();
  GpuProbe (*probe_gpu)(int gpu);
  /// Writes a TorchScript module for the CPU. Its `forward` takes prepared `Frames`, or raw numbers
  /// as [rows, size] to put through `observations`, or both. It gives the best choices as int64
  /// [rows], or else the best actions through `actions` as [rows, size].
  void (*write_script)(const LearnerSpec& spec, std::span<const float> weights,
                       const Affine& observations, const Affine& actions,
                       const std::filesystem::path& file);

  std::unique_ptr<FusedTrainer> (*make_fused_trainer)(const FusedSpec& spec);
  /// The tensor form of the built-in environment that has this name, config and spec.
  std::shared_ptr<TensorEnvironment> (*make_control_task)(const std::string& name,
                                                          const Config& env_config,
                                                          const EnvironmentSpec& spec);
  /// One copy on the CPU, for evaluating and for trials that are not fused. Throws `InputError` if
  /// the environment gives tensors of the wrong shape or type.
  std::unique_ptr<Environment> (*make_single_copy)(
      std::shared_ptr<const TensorEnvironment> environment);
};

/// Throws `InputError`, with the remedy, if LibTorch is not available. A build links one of three
/// definitions: torch/backend.cpp, plugin/torch_loader.cpp or networks/no_torch.cpp.
const TorchBackend& torch_backend();

}  // namespace rung::rl::detail
