#pragma once

// The arithmetic of dense networks, compiled once for each instruction set.

#include <cstddef>
#include <vector>

#include "rl/networks/network.hpp"

namespace rung::rl::detail {

/// Every run of floats that a kernel takes as a vector is padded with zeros to a multiple of this.
inline constexpr std::size_t lanes = 16;

constexpr std::size_t padded(std::size_t size) { return (size + lanes - 1) / lanes * lanes; }

/// out[rows x columns] = left[rows x depth] * right[depth x columns]. `left` is read an element at
/// a time, so its steps can transpose it. `columns` is padded, and is the row length of all others.
struct Product {
  const float* left = nullptr;
  std::size_t left_row_step = 0;
  std::size_t left_depth_step = 1;
  const float* right = nullptr;
  float* out = nullptr;
  std::size_t rows = 0;
  std::size_t depth = 0;
  std::size_t columns = 0;

  /// Added to the product: a bias with a step of 0, or `out` itself to accumulate.
  const float* addend = nullptr;
  std::size_t addend_row_step = 0;
  /// Applied last, or if `activated` is set, its slope at those outputs is multiplied in.
  Activation activation = Activation::Linear;
  const float* activated = nullptr;
};

/// out[rows x columns] = left[rows x depth] * transpose(right[columns x depth]) + bias, for heads,
/// which are too narrow to fill a vector. `depth` is padded.
struct NarrowProduct {
  const float* left = nullptr;
  const float* right = nullptr;
  const float* bias = nullptr;
  float* out = nullptr;
  std::size_t out_row_step = 0;
  std::size_t rows = 0;
  std::size_t depth = 0;
  std::size_t columns = 0;
};

/// With g = gradient_scale * gradient:
///
///     mean   = mean_decay * mean + mean_gain * g              (just g without `means`)
///     square = square_decay * square + square_gain * g^2
///     weight -= rate * mean / (sqrt(square) + epsilon)        (no division without `squares`)
struct Descent {
  float* weights = nullptr;
  const float* gradients = nullptr;
  float* means = nullptr;
  float* squares = nullptr;
  std::size_t size = 0;
  float gradient_scale = 1;
  float mean_decay = 0;
  float mean_gain = 1;
  float square_decay = 0;
  float square_gain = 1;
  float rate = 0;
  float epsilon = 0;
};

struct Kernels {
  const char* name;
  void (*multiply)(const Product& product);
  void (*multiply_narrow)(const NarrowProduct& product);
  /// Both sides are padded.
  void (*transpose)(const float* from, std::size_t rows, std::size_t columns, float* to);
  void (*exponentiate)(const float* from, std::size_t size, float* to);
  void (*take_logarithms)(const float* from, std::size_t size, float* to);
  float (*sum_squares)(const float* numbers, std::size_t size);
  void (*descend)(const Descent& descent);
};

extern const Kernels baseline_kernels;
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

/// Those that this processor can run, slowest first.
std::vector<const Kernels*> usable_kernels();

/// The fastest, or those that `RUNG_RL_KERNELS` names. Each level rounds in its own way.
const Kernels& best_kernels();

}  // namespace rung::rl::detail
