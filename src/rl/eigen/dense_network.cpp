#include "rl/eigen/dense_network.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rung::rl::detail {
namespace {

/// So many rows go through all layers together, which keeps them in the cache.
constexpr std::size_t block_rows = 66;

}  // namespace

DenseNetwork::DenseNetwork(const Network& network, const Kernels& kernels)
    : network_(network), kernels_(kernels) {
  layers_.push_back({.width = network.inputs, .columns = padded(network.inputs)});
  const std::size_t features = add_stack(0, network.shared, network.shared_activation);
  policy_head_ = add_layer(add_stack(features, network.policy, network.branch_activation),
                           network.head_outputs(), Activation::Linear, true);
  if (network.has_value) {
    add_layer(add_stack(features, network.value, network.branch_activation), 1, Activation::Linear,
              true);
  }
  log_std_at_ = weights_.size();
  const std::size_t free_outputs = network.outputs - network.head_outputs();
  weights_.resize(log_std_at_ + padded(free_outputs));
  unpacked_size_ += free_outputs;
  gradients_.resize(weights_.size());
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
  room(outputs_, rows * network_.outputs);
  room(output_gradients_, rows * network_.outputs);
  room(values_, rows);
  room(value_gradients_, rows);
}

void DenseNetwork::forward(bool needs_values) {
  for (std::size_t first = 0; first < rows_; first += block_rows) {
    forward_block(first, std::min(block_rows, rows_ - first),
                  needs_values ? layers_.size() : policy_head_ + 1);
  }
  if (network_.has_free_log_std) {
    complete_outputs();
  }
}

void DenseNetwork::forward_block(std::size_t first, std::size_t rows, std::size_t layers) {
  for (std::size_t i = 1; i < layers; ++i) {
    Layer& layer = layers_[i];
    if (layer.is_head) {
      forward_head(layer, first, rows);
      continue;
    }
    const Layer& from = layers_[layer.source];
    kernels_.multiply({.left = &from.output[first * from.columns],
                       .left_row_step = from.columns,
                       .right = &weights_[layer.weights_at],
                       .out = &layer.output[first * layer.columns],
                       .rows = rows,
                       .depth = from.width,
                       .columns = layer.columns,
                       .addend = &weights_[layer.bias_at],
                       .activation = layer.activation});
  }
}

void DenseNetwork::forward_head(const Layer& head, std::size_t first, std::size_t rows) {
  const Layer& from = layers_[head.source];
  const bool is_policy = &head == &layers_[policy_head_];
  const std::size_t step = is_policy ? network_.outputs : 1;
  kernels_.multiply_narrow({.left = &from.output[first * from.columns],
                            .right = &weights_[head.weights_at],
                            .bias = &weights_[head.bias_at],
                            .out = &(is_policy ? outputs_ : values_)[first * step],
                            .out_row_step = step,
                            .rows = rows,
                            .depth = from.columns,
                            .columns = head.width});
}

void DenseNetwork::complete_outputs() {
  const std::size_t means = network_.head_outputs();
  for (std::size_t row = 0; row < rows_; ++row) {
    float* const output = &outputs_[row * network_.outputs];
    for (std::size_t i = 0; i < means; ++i) {
      output[i] = network_.squashes_mean ? std::tanh(output[i]) : output[i];
      output[means + i] = weights_[log_std_at_ + i];
    }
  }
}

void DenseNetwork::split_output_gradients() {
  const std::size_t means = network_.head_outputs();
  if (!has_gradients_) {
    std::fill_n(&gradients_[log_std_at_], means, 0.0F);
  }
  for (std::size_t row = 0; row < rows_; ++row) {
    const float* const output = &outputs_[row * network_.outputs];
    float* const gradient = &output_gradients_[row * network_.outputs];
    for (std::size_t i = 0; i < means; ++i) {
      gradient[i] *= network_.squashes_mean ? 1 - output[i] * output[i] : 1;
      gradients_[log_std_at_ + i] += gradient[means + i];
    }
  }
}

void DenseNetwork::transpose_weights() {
  for (Layer& layer : layers_) {
    if (!layer.is_head && layer.source != 0) {
      const std::size_t inputs = layers_[layer.source].columns;
      kernels_.transpose(&weights_[layer.weights_at], inputs, layer.columns,
                         room(layer.transposed, inputs * layer.columns));
    }
  }
  is_transposed_ = true;
}

void DenseNetwork::backward() {
  if (!is_transposed_) {
    transpose_weights();
  }
  if (network_.has_free_log_std) {
    split_output_gradients();
  }
  for (std::size_t first = 0; first < rows_; first += block_rows) {
    backward_block(first, std::min(block_rows, rows_ - first));
    has_gradients_ = true;
  }
}

void DenseNetwork::backward_block(std::size_t first, std::size_t rows) {
  for (Layer& layer : layers_) {
    layer.is_reached = false;
  }
  for (std::size_t i = layers_.size() - 1; i > 0; --i) {
    backward_layer(i, first, rows);
  }
}

void DenseNetwork::backward_layer(std::size_t index, std::size_t first, std::size_t rows) {
  Layer& layer = layers_[index];
  Layer& from = layers_[layer.source];
  const float* const inputs = &from.output[first * from.columns];
  float* const of_weights = &gradients_[layer.weights_at];
  float* const of_bias = &gradients_[layer.bias_at];
  const float* gradient = layer.gradient.data();
  std::size_t step = layer.columns;

  Product product;
  if (layer.is_head) {
    step = index == policy_head_ ? network_.outputs : 1;
    gradient = &(index == policy_head_ ? output_gradients_ : value_gradients_)[first * step];
    for (std::size_t i = 0; i < layer.width; ++i) {
      float sum = has_gradients_ ? of_bias[i] : 0;
      for (std::size_t row = 0; row < rows; ++row) {
        sum += gradient[row * step + i];
      }
      of_bias[i] = sum;
    }
    product = {gradient, 1, step, inputs, of_weights, layer.width, rows, from.columns};
  } else {
    static constexpr float one = 1;
    kernels_.multiply(
        {&one, 0, 0, gradient, of_bias, 1, rows, step, has_gradients_ ? of_bias : nullptr});
    product = {inputs, 1, from.columns, gradient, of_weights, from.width, rows, step};
  }
  product.addend = has_gradients_ ? of_weights : nullptr;
  product.addend_row_step = product.columns;
  kernels_.multiply(product);

  if (layer.source == 0) {
    return;
  }
  // Layers are visited last first, so the one right after `from` is the last to reach it.
  const bool is_last = index == layer.source + 1;
  float* const of_inputs = room(from.gradient, block_rows * from.columns);
  kernels_.multiply({.left = gradient,
                     .left_row_step = step,
                     .right = layer.is_head ? &weights_[layer.weights_at] : layer.transposed.data(),
                     .out = of_inputs,
                     .rows = rows,
                     .depth = layer.width,
                     .columns = from.columns,
                     .addend = std::exchange(from.is_reached, true) ? of_inputs : nullptr,
                     .addend_row_step = from.columns,
                     .activation = is_last ? from.activation : Activation::Linear,
                     .activated = inputs});
}

Floats& DenseNetwork::weights_to_change() {
  is_transposed_ = false;
  return weights_;
}

/// Gives the packed place of each weight, in the unpacked order.
template <class Visit>
void DenseNetwork::for_each_place(const Visit& visit) const {
  for (const Layer& layer : std::span(layers_).subspan(1)) {
    const Layer& from = layers_[layer.source];
    for (std::size_t out = 0; out < layer.width; ++out) {
      for (std::size_t in = 0; in < from.width; ++in) {
        visit(layer.weights_at +
              (layer.is_head ? out * from.columns + in : in * layer.columns + out));
      }
    }
    for (std::size_t out = 0; out < layer.width; ++out) {
      visit(layer.bias_at + out);
    }
  }
  for (std::size_t i = 0; i < network_.outputs - network_.head_outputs(); ++i) {
    visit(log_std_at_ + i);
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
