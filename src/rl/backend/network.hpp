#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "rung/config.hpp"
#include "rung/random.hpp"

namespace rung::rl::detail {

enum class Activation { Linear, Tanh, Relu, Elu };

/// What a network's outputs mean.
enum class Head {
  /// A logit for each choice.
  Categorical,
  /// The means, and then as many log standard deviations.
  Gaussian,
  /// A Q value for each choice. With a value head, Q = value + outputs - mean(outputs).
  QValues,
};

/// Dense layers: `shared`, then `policy` and `policy_head`, beside `value` and `value_head`. Each
/// hidden layer ends in its activation. A custom model replaces all from `shared` on.
struct Network {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  Head head = Head::Categorical;
  bool has_value = true;

  std::vector<std::size_t> shared = {};
  std::vector<std::size_t> policy = {};
  std::vector<std::size_t> value = {};
  Activation shared_activation = Activation::Tanh;
  Activation branch_activation = Activation::Tanh;
  /// `policy_head` gives only the means, and the weights `log_std` are the other half.
  bool has_free_log_std = false;
  /// The means go through tanh. It needs `has_free_log_std`.
  bool squashes_mean = false;

  std::string custom_model = {};
  Config custom_options = {};

  std::size_t head_outputs() const { return has_free_log_std ? outputs / 2 : outputs; }
};

/// One named run of a flat vector of weights.
struct Part {
  std::string name = {};
  std::vector<std::int64_t> shape = {};
  /// False for a custom model's buffers and frozen weights, which come after all others.
  bool is_trained = true;

  std::size_t size() const;
  friend bool operator==(const Part&, const Part&) = default;
};

/// As PyTorch would name them: `shared.0.weight` [out, in], `shared.0.bias`, ...,
/// `policy.0.weight`,
/// ..., `policy_head.weight`, `policy_head.bias`, `value.0.weight`, ..., `value_head.weight`,
/// `value_head.bias`, `log_std`.
std::vector<Part> dense_layout(const Network& network);

struct Initialisation {
  /// Glorot's uniform draw for hidden layers, or else rows of length 1.
  bool is_glorot = false;
  /// The length of the heads' rows.
  double policy_gain = 0.01;
  double value_gain = 0.01;
  double log_std = 0;
};

/// Drawn here, so that both back ends start from the same weights.
std::vector<float> initial_weights(const Network& network, const Initialisation& how,
                                   Random random);

}  // namespace rung::rl::detail
