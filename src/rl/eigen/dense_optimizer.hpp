#pragma once

#include <cstdint>
#include <vector>

#include "rl/eigen/dense_network.hpp"
#include "rl/networks/learner.hpp"

namespace rung::rl::detail {

class DenseOptimizer {
 public:
  DenseOptimizer(OptimizerRule rule, DenseNetwork& network, const Kernels& kernels);

  /// Returns the norm of the gradients.
  float descend(double learning_rate);
  OptimizerState state() const;
  void set_state(const OptimizerState& state);

 private:
  void descend_by_rule(double learning_rate, float gradient_scale);
  void descend_by_user(double learning_rate, float gradient_scale);

  OptimizerRule rule_;
  DenseNetwork& network_;
  const Kernels& kernels_;
  std::int64_t updates_ = 0;
  /// Packed as the weights are. Like the three below, it is made on first use, since target
  /// networks and saved policies never need it.
  Floats memory_;
  /// A user's optimiser sees no padding.
  std::vector<float> user_weights_, user_gradients_, user_memory_;
};

}  // namespace rung::rl::detail
