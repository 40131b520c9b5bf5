#pragma once

#include <torch/nn/module.h>

#include "rung/rl/catalog.hpp"

namespace rung::rl {

struct Prediction {
  /// `[rows, ModelSpec::outputs]`.
  torch::Tensor outputs = {};
  /// `[rows]` or `[rows, 1]`. DQN needs them only with `dueling`.
  torch::Tensor values = {};
};

/// A network of your own, for `Catalog::add_model`. LibTorch's generator is seeded from the trial
/// while it is built. It is in training mode only while gradients are worked out.
class Model : public torch::nn::Module {
 public:
  /// Takes normalised observations, as `[rows, ModelSpec::inputs]`. Pictures come as
  /// `[rows, channels, height, width]`, from 0 to 1.
  virtual Prediction forward(const torch::Tensor& observations) = 0;
};

}  // namespace rung::rl
