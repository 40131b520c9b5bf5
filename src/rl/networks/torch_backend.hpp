#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "rl/networks/learner.hpp"

namespace rung::rl::detail {

/// clamp(x * scale + shift, low, high), with an entry of each for every column.
struct Affine {
  std::vector<float> scale = {};
  std::vector<float> shift = {};
  std::vector<float> low = {};
  std::vector<float> high = {};

  friend bool operator==(const Affine&, const Affine&) = default;
};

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
  /// Writes a TorchScript module for the CPU. Its `forward` takes raw observations as
  /// [rows, inputs], and puts them through `observations` and the network; pictures
  /// must be prepared `Frames`. It gives the best
  /// choices as int64 [rows], or the means through `actions` as [rows, size].
  void (*write_script)(const LearnerSpec& spec, std::span<const float> weights,
                       const Affine& observations, const Affine& actions,
                       const std::filesystem::path& file);
};

/// Throws `InputError`, with the remedy, if LibTorch is not available. A build links one of three
/// definitions: torch/backend.cpp, plugin/torch_loader.cpp or networks/no_torch.cpp.
const TorchBackend& torch_backend();

}  // namespace rung::rl::detail
