#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "rl/networks/learner.hpp"
#include "rl/torch/device.hpp"

namespace rung::rl::detail::libtorch {

/// An `OptimizerRule` at work on one flat tensor of weights. Use it inside `Device::run`.
class Descent {
 public:
  Descent(OptimizerRule rule, at::Tensor weights, Device device);

  /// Returns the gradients' norm before clipping, which stays on the device.
  at::Tensor step(const at::Tensor& gradients, double learning_rate);

  std::int64_t updates() const { return updates_; }
  OptimizerState state() const;
  void set_state(const OptimizerState& state);

 private:
  void step_on_host(const at::Tensor& gradients, double learning_rate);

  OptimizerRule rule_;
  Device device_;
  at::Tensor weights_;
  /// [slots, weights]. That of a custom optimiser is on the CPU.
  at::Tensor memory_;
  std::int64_t updates_ = 0;
};

}  // namespace rung::rl::detail::libtorch
