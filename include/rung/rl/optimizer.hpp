#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace rung::rl {

/// One update of all of a network's weights.
struct Update {
  std::span<float> weights = {};
  /// Already clipped.
  std::span<const float> gradients = {};
  /// `Optimizer::slots` runs of `weights.size()` numbers. They start at 0, and checkpoints keep
  /// them.
  std::span<float> memory = {};
  double learning_rate = 0;
  /// From 1.
  std::int64_t number = 0;
};

/// A user's optimiser. It works with either back end, and always runs on the CPU.
struct Optimizer {
  std::size_t slots = 0;
  std::function<void(const Update&)> update = {};
};

}  // namespace rung::rl
