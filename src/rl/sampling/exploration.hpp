#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rl/networks/distribution.hpp"
#include "rung/error.hpp"
#include "rung/random.hpp"

namespace rung::rl::detail {

/// How a network's outputs become an action. By default it is the best one.
struct Exploration {
  /// Draw from the Gaussian, or from the softmax of the outputs over `temperature`.
  bool samples = false;
  float temperature = 1;
  /// The chance of a uniform choice instead.
  double epsilon = 0;
};

/// The network's outputs are no longer numbers.
class Diverged : public Error {
 public:
  Diverged() : Error("training has diverged: the network gives NaN or infinity") {}
};

/// Writes the action for one row of outputs, and returns its log probability under a policy head.
float choose_action(const Distribution& policy, const Exploration& exploration,
                    std::span<const float> outputs, std::span<float> action, Random& random);

/// How likely a policy with these outputs is to take these actions. It must not be squashed.
void find_log_probs(const Distribution& policy, std::span<const float> outputs,
                    std::span<const float> actions, std::vector<float>& log_probs);

}  // namespace rung::rl::detail
