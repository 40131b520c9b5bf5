#pragma once

#include <ATen/core/Tensor.h>

#include "rl/networks/distribution.hpp"
#include "rl/networks/losses.hpp"
#include "rl/torch/module.hpp"

namespace rung::rl::detail::libtorch {

/// A `PolicyBatch` on a device, but for its frames. What the batch left empty is undefined.
struct PolicyTensors {
  at::Tensor observations = {};
  at::Tensor actions = {};
  at::Tensor old_outputs = {};
  at::Tensor old_log_probs = {};
  at::Tensor advantages = {};
  at::Tensor value_targets = {};
  at::Tensor states = {};

  /// The batch that `pick` makes of each tensor.
  template <class Pick>
  PolicyTensors with(const Pick& pick) const {
    const auto of = [&](const at::Tensor& rows) { return rows.defined() ? pick(rows) : rows; };
    return {of(observations), of(actions),       of(old_outputs), of(old_log_probs),
            of(advantages),   of(value_targets), of(states)};
  }
};

struct EpisodeTensors {
  /// The number of each row's episode.
  at::Tensor of_row = {};
  at::Tensor lengths = {};
};

/// Scalars, as `PolicyLoss` defines them.
struct LossTerms {
  at::Tensor total = {};
  at::Tensor policy = {};
  at::Tensor value = {};
  at::Tensor entropy = {};
  at::Tensor kl = {};
};

LossTerms policy_loss(const PolicyLoss& loss, const Distribution& policy, const Forward& now,
                      const PolicyTensors& batch, const EpisodeTensors& episodes);

at::Tensor q_errors(const at::Tensor& q_values, const at::Tensor& actions,
                    const at::Tensor& targets);
at::Tensor q_loss(const at::Tensor& errors, const at::Tensor& weights);

}  // namespace rung::rl::detail::libtorch
