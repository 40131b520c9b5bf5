#include "rl/eigen/dense_optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rl/eigen/side_by_side.hpp"

namespace rung::rl::detail {

DenseOptimizer::DenseOptimizer(OptimizerRule rule, DenseNetwork& network, const Kernels& kernels)
    : rule_(std::move(rule)), network_(network), kernels_(kernels) {}

float DenseOptimizer::descend(double learning_rate) {
  const Floats& gradients = network_.gradients();
  const float norm = std::sqrt(kernels_.sum_squares(gradients.data(), gradients.size()));
  const float scale = std::min(1.0F, rule_.max_norm / (norm + 1e-6F));
  ++updates_;
  if (rule_.kind == OptimizerRule::Kind::Custom) {
    descend_by_user(learning_rate, scale);
  } else {
    descend_by_rule(learning_rate, scale);
  }
  return norm;
}

void DenseOptimizer::descend_by_rule(double learning_rate, float gradient_scale) {
  const std::size_t size = network_.weights().size();
  float* const memory = room(memory_, rule_.slots() * size);
  Descent descent{.weights = network_.weights_to_change().data(),
                  .gradients = network_.gradients().data(),
                  .size = size,
                  .gradient_scale = gradient_scale,
                  .mean_decay = static_cast<float>(rule_.beta1),
                  .square_decay = static_cast<float>(rule_.beta2),
                  .square_gain = static_cast<float>(1 - rule_.beta2),
                  .rate = static_cast<float>(learning_rate),
                  .epsilon = static_cast<float>(rule_.epsilon)};
  if (rule_.kind == OptimizerRule::Kind::Adam) {
    const auto updates = static_cast<double>(updates_);
    const double square_bias = std::sqrt(1 - std::pow(rule_.beta2, updates));
    descent.means = memory;
    descent.squares = memory + size;
    descent.mean_gain = static_cast<float>(1 - rule_.beta1);
    descent.rate =
        static_cast<float>(learning_rate * square_bias / (1 - std::pow(rule_.beta1, updates)));
    descent.epsilon = static_cast<float>(rule_.epsilon * square_bias);
  } else {
    (rule_.kind == OptimizerRule::Kind::Sgd ? descent.means : descent.squares) = memory;
  }
  const std::size_t half = network_.second_half();
  if (half == 0) {
    kernels_.descend(descent);
    return;
  }
  Descent rest = descent;
  descent.size = half;
  rest.size -= half;
  rest.gradients += half;
  for (float** numbers : {&rest.weights, &rest.means, &rest.squares}) {
    *numbers = *numbers != nullptr ? *numbers + half : nullptr;
  }
  side_by_side([&] { kernels_.descend(descent); }, [&] { kernels_.descend(rest); });
}

void DenseOptimizer::descend_by_user(double learning_rate, float gradient_scale) {
  const std::size_t size = network_.unpacked_size();
  user_weights_.resize(size);
  user_gradients_.resize(size);
  user_memory_.resize(rule_.slots() * size);
  network_.unpack(network_.weights().data(), user_weights_);
  network_.unpack(network_.gradients().data(), user_gradients_);
  for (float& gradient : user_gradients_) {
    gradient *= gradient_scale;
  }
  rule_.custom.update({.weights = user_weights_,
                       .gradients = user_gradients_,
                       .memory = user_memory_,
                       .learning_rate = learning_rate,
                       .number = updates_});
  network_.pack(user_weights_, network_.weights_to_change().data());
}

OptimizerState DenseOptimizer::state() const {
  const std::size_t size = network_.unpacked_size();
  OptimizerState state{.updates = updates_, .memory = user_memory_};
  state.memory.resize(rule_.slots() * size);
  for (std::size_t slot = 0; !memory_.empty() && slot < rule_.slots(); ++slot) {
    network_.unpack(&memory_[slot * network_.weights().size()],
                    std::span(state.memory).subspan(slot * size, size));
  }
  return state;
}

void DenseOptimizer::set_state(const OptimizerState& state) {
  updates_ = state.updates;
  if (rule_.kind == OptimizerRule::Kind::Custom) {
    user_memory_ = state.memory;
    return;
  }
  const std::size_t size = network_.unpacked_size();
  const std::size_t packed_size = network_.weights().size();
  float* const memory = room(memory_, rule_.slots() * packed_size);
  for (std::size_t slot = 0; slot < rule_.slots(); ++slot) {
    network_.pack(std::span(state.memory).subspan(slot * size, size), memory + slot * packed_size);
  }
}

}  // namespace rung::rl::detail
