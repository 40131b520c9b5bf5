#include "rl/torch/descent.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

namespace rung::rl::detail::libtorch {

Descent::Descent(OptimizerRule rule, at::Tensor weights, Device device)
    : rule_(std::move(rule)), device_(std::move(device)), weights_(std::move(weights)) {
  const bool is_on_host = rule_.kind == OptimizerRule::Kind::Custom;
  memory_ = at::zeros({static_cast<std::int64_t>(rule_.slots()), weights_.numel()},
                      is_on_host ? at::TensorOptions(at::kFloat) : device_.floats());
}

at::Tensor Descent::step(const at::Tensor& gradients, double learning_rate) {
  const at::Tensor norm = gradients.square().sum().sqrt();
  const at::Tensor g = rule_.max_norm == no_limit
                           ? gradients
                           : gradients * (rule_.max_norm / (norm + 1e-6)).clamp_max(1);
  const auto t = static_cast<double>(++updates_);
  switch (rule_.kind) {
    case OptimizerRule::Kind::Adam: {
      const at::Tensor m = memory_[0].mul_(rule_.beta1).add_(g, 1 - rule_.beta1);
      const at::Tensor v = memory_[1].mul_(rule_.beta2).addcmul_(g, g, 1 - rule_.beta2);
      weights_.addcdiv_(m, (v / (1 - std::pow(rule_.beta2, t))).sqrt_().add_(rule_.epsilon),
                        -learning_rate / (1 - std::pow(rule_.beta1, t)));
      break;
    }
    case OptimizerRule::Kind::RmsProp: {
      const at::Tensor v = memory_[0].mul_(rule_.beta2).addcmul_(g, g, 1 - rule_.beta2);
      weights_.addcdiv_(g, v.sqrt().add_(rule_.epsilon), -learning_rate);
      break;
    }
    case OptimizerRule::Kind::Sgd:
      weights_.add_(memory_[0].mul_(rule_.beta1).add_(g), -learning_rate);
      break;
    case OptimizerRule::Kind::Custom: step_on_host(g, learning_rate); break;
  }
  return norm;
}

void Descent::step_on_host(const at::Tensor& gradients, double learning_rate) {
  std::vector<float> weights = device_.download(weights_);
  const std::vector<float> clipped = device_.download(gradients);
  rule_.custom.update(
      {.weights = weights,
       .gradients = clipped,
       .memory = {memory_.data_ptr<float>(), static_cast<std::size_t>(memory_.numel())},
       .learning_rate = learning_rate,
       .number = updates_});
  weights_.copy_(device_.upload(weights));
}

OptimizerState Descent::state() const {
  return {.updates = updates_, .memory = device_.download(memory_)};
}

void Descent::set_state(const OptimizerState& state) {
  if (std::ssize(state.memory) != memory_.numel()) {
    throw InputError("the optimiser keeps " + std::to_string(memory_.numel()) +
                     " numbers, but was given " + std::to_string(state.memory.size()));
  }
  memory_.copy_(device_.upload(state.memory).view(memory_.sizes()));
  updates_ = state.updates;
}

}  // namespace rung::rl::detail::libtorch
