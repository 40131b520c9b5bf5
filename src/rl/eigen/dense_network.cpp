#include "rl/eigen/dense_network.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "rl/eigen/side_by_side.hpp"

namespace rung::rl::detail {
namespace {

/// So many rows go through all layers together, which keeps them in the cache.
constexpr std::size_t block_rows = 66;

/// With less work than this, waking a second thread costs more than it saves.
constexpr std::size_t least_shared_weights = 50'000;
constexpr std::size_t least_shared_rows = 32;

}  // namespace

DenseNetwork::DenseNetwork(const Network& network, const Kernels& kernels, int threads)
    : network_(network), kernels_(kernels) {
  layers_.push_back({.width = network.inputs, .columns = padded(network.inputs)});
  const std::size_t features = add_stack(0, network.shared, network.shared_activation);
  const std::size_t trunk_size = unpacked_size_;
  first_noisy_ = layers_.size();
  noisy_at_ = weights_.size();
  policy_head_ = add_layer(add_stack(features, network.policy, network.branch_activation),
                           network.head_outputs(), Activation::Linear, true);
  if (network.has_value) {
    add_layer(add_stack(features, network.value, network.branch_activation), network.atoms.count,
              Activation::Linear, true);
  }
  log_std_at_ = weights_.size();
  const std::size_t free_outputs = network.raw_outputs() - network.head_outputs();
  weights_.resize(log_std_at_ + padded(free_outputs));
  unpacked_size_ += free_outputs;
  if (network.is_noisy) {
    noise_.resize(log_std_at_ - noisy_at_);
    perturbed_.resize(noise_.size());
    weights_.resize(weights_.size() + noise_.size());
    unpacked_size_ += unpacked_size_ - trunk_size;
  }
  gradients_.resize(weights_.size());
  has_two_threads_ =
      threads > 1 && features == 0 && network.has_value && weights_.size() >= least_shared_weights;
}

std::size_t DenseNetwork::add_stack(std::size_t source, const std::vector<std::size_t>& widths,
                                    Activation activation) {
  for (const std::size_t width : widths) {
    source = add_layer(source, width, activation, false);
  }
  return source;
}

std::size_t DenseNetwork::add_layer(std::size_t source, std::size_t width, Activation activation,
                                    bool is_head) {
  const Layer& from = layers_[source];
  Layer layer{.source = source,
              .width = width,
              .columns = padded(width),
              .activation = activation,
              .is_head = is_head,
              .weights_at = weights_.size()};
  // Only weights that are to be transposed need padding on both sides.
  const std::size_t weight_rows = source == 0 ? from.width : from.columns;
  layer.bias_at = layer.weights_at + (is_head ? width * from.columns : weight_rows * layer.columns);
  weights_.resize(layer.bias_at + layer.columns);
  unpacked_size_ += (from.width + 1) * width;
  layers_.push_back(std::move(layer));
  return layers_.size() - 1;
}

void DenseNetwork::begin(std::size_t rows) {
  rows_ = rows;
  if (rows <= capacity_) {
    return;
  }
  capacity_ = rows;
  for (Layer& layer : layers_) {
    room(layer.output, layer.is_head ? 0 : rows * layer.columns);
  }
  room(outputs_, rows * network_.raw_outputs());
  room(output_gradients_, rows * network_.raw_outputs());
  room(values_, rows * network_.atoms.count);
  room(value_gradients_, rows * network_.atoms.count);
}

template <class Work>
void DenseNetwork::share_out(const Work& work) {
  if (has_two_threads_ && rows_ >= least_shared_rows) {
    side_by_side([&] { work(1, policy_head_ + 1); },
                 [&] { work(policy_head_ + 1, layers_.size()); });
  } else {
    work(1, layers_.size());
  }
}

void DenseNetwork::set_noise(std::span<const float> noise) {
  has_noise_ = !noise.empty();
  is_perturbed_ = is_transposed_ = false;
  for (std::size_t i = first_noisy_; has_noise_ && i < layers_.size(); ++i) {
    const Layer& layer = layers_[i];
    const Layer& from = layers_[layer.source];
    const std::span of_inputs = noise.first(from.width);
    const std::span of_outputs = noise.subspan(from.width, layer.width);
    noise = noise.subspan(from.width + layer.width);
    float* row = &noise_[layer.weights_at - noisy_at_];
    for (const float of_row : layer.is_head ? of_outputs : of_inputs) {
      std::ranges::transform(layer.is_head ? of_inputs : of_outputs, row,
                             [of_row](float of_column) { return of_row * of_column; });
      row += layer.is_head ? from.columns : layer.columns;
    }
    std::ranges::copy(of_outputs, &noise_[layer.bias_at - noisy_at_]);
  }
}

const float* DenseNetwork::weights_in_use(std::size_t at) const {
  return has_noise_ && at >= noisy_at_ ? &perturbed_[at - noisy_at_] : &weights_[at];
}

void DenseNetwork::perturb_weights() {
  const float* const means = &weights_[noisy_at_];
  const float* const sigmas = means + noise_.size();
  for (std::size_t i = 0; i < noise_.size(); ++i) {
    perturbed_[i] = means[i] + sigmas[i] * noise_[i];
  }
}

void DenseNetwork::find_sigma_gradients() {
  const std::span of_means(&gradients_[noisy_at_], noise_.size());
  float* const of_sigmas = &gradients_[noisy_at_ + noise_.size()];
  if (has_noise_) {
    std::ranges::transform(noise_, of_means, of_sigmas, std::multiplies());
  } else {
    std::fill_n(of_sigmas, noise_.size(), 0.0F);
  }
}

void DenseNetwork::forward(bool needs_values) {
  if (has_noise_ && !std::exchange(is_perturbed_, true)) {
    perturb_weights();
  }
  if (needs_values) {
    share_out([this](std::size_t begin, std::size_t end) { forward_layers(begin, end); });
  } else {
    forward_layers(1, policy_head_ + 1);
  }
  if (network_.has_free_log_std) {
    complete_outputs();
  }
}

void DenseNetwork::forward_layers(std::size_t begin, std::size_t end) {
  for (std::size_t first = 0; first < rows_; first += block_rows) {
    for (std::size_t i = begin; i < end; ++i) {
      forward_layer(layers_[i], first, std::min(block_rows, rows_ - first));
    }
  }
}

void DenseNetwork::forward_layer(Layer& layer, std::size_t first, std::size_t rows) {
  if (layer.is_head) {
    forward_head(layer, first, rows);
    return;
  }
  const Layer& from = layers_[layer.source];
  kernels_.multiply({.left = &from.output[first * from.columns],
                     .left_row_step = from.columns,
                     .right = weights_in_use(layer.weights_at),
                     .out = &layer.output[first * layer.columns],
                     .rows = rows,
                     .depth = from.width,
                     .columns = layer.columns,
                     .addend = weights_in_use(layer.bias_at),
                     .activation = layer.activation});
}

void DenseNetwork::forward_head(const Layer& head, std::size_t first, std::size_t rows) {
  const Layer& from = layers_[head.source];
  const bool is_policy = &head == &layers_[policy_head_];
  const std::size_t step = is_policy ? network_.raw_outputs() : head.width;
  kernels_.multiply_narrow({.left = &from.output[first * from.columns],
                            .right = weights_in_use(head.weights_at),
                            .bias = weights_in_use(head.bias_at),
                            .out = &(is_policy ? outputs_ : values_)[first * step],
                            .out_row_step = step,
                            .rows = rows,
                            .depth = from.columns,
                            .columns = head.width});
}

void DenseNetwork::complete_outputs() {
  const std::size_t means = network_.action_reals();
  for (std::size_t row = 0; row < rows_; ++row) {
    float* const output = &outputs_[(row + 1) * network_.outputs - 2 * means];
    for (std::size_t i = 0; i < means; ++i) {
      output[i] = network_.squashes_mean ? std::tanh(output[i]) : output[i];
      output[means + i] = weights_[log_std_at_ + i];
    }
  }
}

void DenseNetwork::split_output_gradients() {
  const std::size_t means = network_.action_reals();
  if (!has_gradients_) {
    std::fill_n(&gradients_[log_std_at_], means, 0.0F);
  }
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::size_t first_mean = (row + 1) * network_.outputs - 2 * means;
    const float* const output = &outputs_[first_mean];
    float* const gradient = &output_gradients_[first_mean];
    for (std::size_t i = 0; i < means; ++i) {
      gradient[i] *= network_.squashes_mean ? 1 - output[i] * output[i] : 1;
      gradients_[log_std_at_ + i] += gradient[means + i];
    }
  }
}

void DenseNetwork::transpose_weights(Layer& layer) {
  if (!layer.is_head && layer.source != 0) {
    const std::size_t inputs = layers_[layer.source].columns;
    kernels_.transpose(weights_in_use(layer.weights_at), inputs, layer.columns,
                       room(layer.transposed, inputs * layer.columns));
  }
}

void DenseNetwork::backward() {
  if (network_.has_free_log_std) {
    split_output_gradients();
  }
  share_out([this](std::size_t begin, std::size_t end) { backward_layers(begin, end); });
  is_transposed_ = has_gradients_ = true;
  if (network_.is_noisy) {
    find_sigma_gradients();
  }
}

void DenseNetwork::backward_layers(std::size_t begin, std::size_t end) {
  for (std::size_t i = begin; i < end && !is_transposed_; ++i) {
    transpose_weights(layers_[i]);
  }
  for (std::size_t first = 0; first < rows_; first += block_rows) {
    for (std::size_t i = begin; i < end; ++i) {
      layers_[i].is_reached = false;
    }
    for (std::size_t i = end; i > begin; --i) {
      backward_layer(i - 1, first, std::min(block_rows, rows_ - first));
    }
  }
}

void DenseNetwork::backward_layer(std::size_t index, std::size_t first, std::size_t rows) {
  const Layer& layer = layers_[index];
  const Layer& from = layers_[layer.source];
  const float* const inputs = &from.output[first * from.columns];
  float* const of_weights = &gradients_[layer.weights_at];
  float* const of_bias = &gradients_[layer.bias_at];
  const float* gradient = layer.gradient.data();
  std::size_t step = layer.columns;
  const bool adds = has_gradients_ || first > 0;

  Product product;
  if (layer.is_head) {
    step = index == policy_head_ ? network_.raw_outputs() : layer.width;
    gradient = &(index == policy_head_ ? output_gradients_ : value_gradients_)[first * step];
    for (std::size_t i = 0; i < layer.width; ++i) {
      float sum = adds ? of_bias[i] : 0;
      for (std::size_t row = 0; row < rows; ++row) {
        sum += gradient[row * step + i];
      }
      of_bias[i] = sum;
    }
    product = {gradient, 1, step, inputs, of_weights, layer.width, rows, from.columns};
  } else {
    static constexpr float one = 1;
    kernels_.multiply({&one, 0, 0, gradient, of_bias, 1, rows, step, adds ? of_bias : nullptr});
    product = {inputs, 1, from.columns, gradient, of_weights, from.width, rows, step};
  }
  product.addend = adds ? of_weights : nullptr;
  product.addend_row_step = product.columns;
  kernels_.multiply(product);

  if (layer.source != 0) {
    pass_back(index, gradient, step, first, rows);
  }
}

/// Takes a layer's `gradient`, whose rows are `step` apart, on to the layer that feeds it.
void DenseNetwork::pass_back(std::size_t index, const float* gradient, std::size_t step,
                             std::size_t first, std::size_t rows) {
  const Layer& layer = layers_[index];
  Layer& from = layers_[layer.source];
  // Layers are visited last first, so the one right after `from` is the last to reach it.
  const bool is_last = index == layer.source + 1;
  float* const of_inputs = room(from.gradient, block_rows * from.columns);
  kernels_.multiply(
      {.left = gradient,
       .left_row_step = step,
       .right = layer.is_head ? weights_in_use(layer.weights_at) : layer.transposed.data(),
       .out = of_inputs,
       .rows = rows,
       .depth = layer.width,
       .columns = from.columns,
       .addend = std::exchange(from.is_reached, true) ? of_inputs : nullptr,
       .addend_row_step = from.columns,
       .activation = is_last ? from.activation : Activation::Linear,
       .activated = &from.output[first * from.columns]});
}

void DenseNetwork::find_input_slopes(std::size_t count, float* slopes) {
  const Layer& entry = layers_[1];
  const std::size_t skipped = network_.inputs - count;
  if (entry.is_head) {
    for (std::size_t row = 0; row < rows_; ++row) {
      std::copy_n(&weights_[entry.weights_at + skipped], count, slopes + row * count);
    }
    return;
  }
  if (!std::exchange(is_transposed_, true)) {
    std::ranges::for_each(layers_, [this](Layer& layer) { transpose_weights(layer); });
  }
  static constexpr float one = 1;
  for (std::size_t first = 0; first < rows_; first += block_rows) {
    const std::size_t rows = std::min(block_rows, rows_ - first);
    for (std::size_t i = policy_head_; i > 1; --i) {
      const Layer& layer = layers_[i];
      layers_[layer.source].is_reached = false;
      pass_back(i, layer.is_head ? &one : layer.gradient.data(), layer.is_head ? 0 : layer.columns,
                first, rows);
    }
    kernels_.multiply_narrow({.left = entry.gradient.data(),
                              .right = &weights_[entry.weights_at + skipped * entry.columns],
                              .bias = room(zeros_, count),
                              .out = slopes + first * count,
                              .out_row_step = count,
                              .rows = rows,
                              .depth = entry.columns,
                              .columns = count});
  }
}

Floats& DenseNetwork::weights_to_change() {
  is_perturbed_ = is_transposed_ = false;
  return weights_;
}

/// Gives the packed place of each weight, in the unpacked order.
template <class Visit>
void DenseNetwork::for_each_place(const Visit& visit) const {
  const auto visit_layers = [&](std::size_t first, std::size_t shift) {
    for (const Layer& layer : std::span(layers_).subspan(first)) {
      const Layer& from = layers_[layer.source];
      const std::size_t out_step = layer.is_head ? from.columns : 1;
      const std::size_t in_step = layer.is_head ? 1 : layer.columns;
      for (std::size_t out = 0; out < layer.width; ++out) {
        for (std::size_t in = 0; in < from.width; ++in) {
          visit(shift + layer.weights_at + out * out_step + in * in_step);
        }
      }
      for (std::size_t out = 0; out < layer.width; ++out) {
        visit(shift + layer.bias_at + out);
      }
    }
  };
  visit_layers(1, 0);
  for (std::size_t i = 0; i < network_.raw_outputs() - network_.head_outputs(); ++i) {
    visit(log_std_at_ + i);
  }
  if (network_.is_noisy) {
    visit_layers(first_noisy_, noise_.size());
  }
}

void DenseNetwork::pack(std::span<const float> from, float* to) const {
  std::size_t next = 0;
  for_each_place([&](std::size_t place) { to[place] = from[next++]; });
}

void DenseNetwork::unpack(const float* from, std::span<float> to) const {
  std::size_t next = 0;
  for_each_place([&](std::size_t place) { to[next++] = from[place]; });
}

}  // namespace rung::rl::detail
