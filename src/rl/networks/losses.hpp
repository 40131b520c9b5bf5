#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>

namespace rung::rl::detail {

inline constexpr float no_limit = std::numeric_limits<float>::infinity();

/// What a policy gradient learns from, a row for each step. A discrete action is its index.
struct PolicyBatch {
  std::span<const float> observations = {};
  std::span<const float> actions = {};
  /// The outputs of the policy that took the actions.
  std::span<const float> old_outputs = {};
  std::span<const float> old_log_probs = {};
  std::span<const float> advantages = {};
  std::span<const float> value_targets = {};
  /// The row after each episode's last, in rising order. Only `kl_by_episode` needs it.
  std::span<const std::size_t> episode_ends = {};
  /// Pictures, which `observations` leave out.
  std::span<const std::uint8_t> frames = {};
  /// The LSTM's states before each step. Gradients flow back along the rows of a sequence that are
  /// adjacent in a minibatch.
  std::span<const float> states = {};
  std::span<const std::size_t> sequence_ends = {};

  std::size_t rows() const { return advantages.size(); }
};

/// With ratio = exp(log_prob - old_log_prob), KL = KL(old || new) and means over the rows:
///
///     policy  = -mean(surrogate)
///     value   = mean(min((V - target)^2, value_clip))
///     total   = policy + value_coeff * value - entropy_coeff * mean(entropy) + kl_coeff * mean(KL)
///
/// The gradients are those of `total`, times the number of rows if `is_summed`.
struct PolicyLoss {
  enum class Surrogate {
    /// log_prob * advantage
    LogProb,
    /// ratio * advantage
    Ratio,
    /// min(ratio * advantage, clamp(ratio, 1 - clip, 1 + clip) * advantage)
    ClippedRatio,
    /// log_prob * (target - V) * min(ratio, clip), with a gradient only through log_prob
    WeightedLogProb,
  };

  Surrogate surrogate = Surrogate::LogProb;
  float clip = 0;
  float value_coeff = 0;
  float value_clip = no_limit;
  float entropy_coeff = 0;
  float kl_coeff = 0;
  /// With k the mean KL of an episode, the KL term becomes the mean over episodes of
  /// kl_coeff * k + kl_cutoff_coeff * max(k - kl_cutoff, 0)^2, and the reported KL the mean of k.
  /// It takes the whole batch, in the order that it was loaded.
  bool kl_by_episode = false;
  float kl_cutoff = 0;
  float kl_cutoff_coeff = 0;
  bool is_summed = false;
};

/// With error = Q(observation, action) - target, the loss is mean(weight * huber(error)), where
/// huber(e) is e^2 / 2 up to |e| = 1 and |e| - 1/2 beyond.
struct QBatch {
  std::span<const float> observations = {};
  std::span<const float> actions = {};
  std::span<const float> targets = {};
  std::span<const float> weights = {};
  std::span<const std::uint8_t> frames = {};

  std::size_t rows() const { return targets.size(); }
};

/// A loss that an algorithm works out itself. It is shown a network's outputs for some rows from
/// `first` on, and writes its derivative by each of them. The rows come in order.
using OutputLoss =
    std::function<void(std::size_t first, std::span<const float> outputs, std::span<float> slopes)>;

/// Means over the calls of `differentiate`, and for the norm over those of `descend`; 0 without
/// one. A Q loss has only `total` and the norm.
struct LossReport {
  double total = 0;
  double policy = 0;
  double value = 0;
  double entropy = 0;
  double kl = 0;
  /// Before clipping.
  double gradient_norm = 0;
};

}  // namespace rung::rl::detail
