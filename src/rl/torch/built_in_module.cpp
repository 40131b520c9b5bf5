#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rl/torch/module.hpp"

namespace rung::rl::detail::libtorch {
namespace {

at::Tensor activate(Activation activation, const at::Tensor& x) {
  switch (activation) {
    case Activation::Tanh: return x.tanh();
    case Activation::Relu: return x.relu();
    case Activation::Elu: return at::elu(x);
    case Activation::Linear: break;
  }
  return x;
}

/// One forward pass. Each layer takes the next weights, in the order of `built_in_layout`.
class Pass {
 public:
  Pass(const Network& network, std::vector<at::Tensor> weights)
      : network_(network), weights_(std::move(weights)) {}

  const at::Tensor& take() { return weights_[next_++]; }

  at::Tensor linear(const at::Tensor& x) {
    const at::Tensor& weight = take();
    return at::linear(x, weight, take());
  }

  at::Tensor dense(at::Tensor x, std::size_t depth, Activation activation) {
    for (std::size_t i = 0; i < depth; ++i) {
      x = activate(activation, linear(x));
    }
    return x;
  }

  /// Gives [rows, features].
  at::Tensor convolutions(const Feed& feed) {
    using enum Convolution::Then;
    at::Tensor x = feed.observations;
    for (const Convolution& layer : network_.convolutions) {
      x = convolve(x, layer);
      if (layer.then == ResidualBlocks) {
        x = residual(residual(at::max_pool2d(x, {3, 3}, {2, 2}, {1, 1}), layer), layer);
      } else {
        // The same as pooling afterwards, since every activation rises.
        x = rectify(layer.then == ActivateAndPool ? at::max_pool2d(x, {2, 2}) : x);
      }
    }
    const bool ends_in_block =
        !network_.convolutions.empty() && network_.convolutions.back().then == ResidualBlocks;
    x = (ends_in_block ? rectify(x) : x).flatten(1);
    return feed.numbers.defined() ? at::cat({x, rectify(linear(feed.numbers))}, 1) : x;
  }

  /// PyTorch's gates, in its order. It replaces `states` by the last ones.
  at::Tensor lstm(const at::Tensor& x, const Sequences& sequences, at::Tensor& states) {
    const at::Tensor drives = linear(x);
    const at::Tensor& recurrent = take();
    const bool has_sequences = sequences.rows.defined();
    const auto first =
        (has_sequences ? states.index_select(0, sequences.rows[0]) : states).chunk(2, 1);
    at::Tensor output = first[0];
    at::Tensor cell = first[1];
    std::vector<at::Tensor> outputs;
    for (const at::Tensor& drive :
         has_sequences
             ? drives.index_select(0, sequences.rows.flatten()).split(sequences.rows.size(1))
             : std::vector{drives}) {
      const std::vector<at::Tensor> gates = (drive + at::linear(output, recurrent)).chunk(4, 1);
      cell = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
      output = gates[3].sigmoid() * cell.tanh();
      outputs.push_back(output);
    }
    states = at::cat({output, cell}, 1);
    return has_sequences ? at::cat(outputs).index_select(0, sequences.places) : output;
  }

 private:
  at::Tensor rectify(const at::Tensor& x) const {
    return activate(network_.convolution_activation, x);
  }

  at::Tensor convolve(at::Tensor x, const Convolution& layer) {
    const at::Tensor& weight = take();
    const at::Tensor& bias = take();
    if (!layer.is_padded && x.sizes().slice(2) == weight.sizes().slice(2)) {
      // A kernel as large as its input is far quicker as a product.
      return at::linear(x.flatten(1), weight.flatten(1), bias).unsqueeze(2).unsqueeze(3);
    }
    std::array<std::int64_t, 2> stride{};
    std::array<std::int64_t, 2> padding{};
    std::array<std::int64_t, 2> uneven{};
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::int64_t length = x.sizes()[2 + axis];
      const auto step = static_cast<std::int64_t>(layer.stride.at(axis));
      const std::int64_t lack = (length - 1) / step * step + weight.sizes()[2 + axis] - length;
      const std::int64_t total = layer.is_padded ? std::max<std::int64_t>(lack, 0) : 0;
      stride.at(axis) = step;
      padding.at(axis) = total / 2;
      uneven.at(axis) = total % 2;
    }
    if (uneven[0] + uneven[1] > 0) {
      x = at::constant_pad_nd(x, {0, uneven[1], 0, uneven[0]});
    }
    return at::conv2d(x, weight, bias, stride, padding);
  }

  at::Tensor residual(const at::Tensor& x, const Convolution& layer) {
    const at::Tensor inner = convolve(rectify(x), layer);
    return x + convolve(rectify(inner), layer);
  }

  const Network& network_;
  std::vector<at::Tensor> weights_;
  std::size_t next_ = 0;
};

class BuiltInModule final : public Module {
 public:
  BuiltInModule(const Network& network, const Device& device) : Module(network), network_(network) {
    std::vector<Part> parts = built_in_layout(network);
    std::vector<at::Tensor> zeros;
    zeros.reserve(parts.size());
    for (const Part& part : parts) {
      zeros.push_back(at::zeros(part.shape, device.floats()).requires_grad_());
    }
    adopt(std::move(parts), std::move(zeros), device.floats());
  }

 private:
  Forward forward(const Feed& feed) override {
    Pass pass(network_, perturbed());
    Forward heads{.states = feed.states};
    at::Tensor features =
        pass.dense(pass.convolutions(feed), network_.shared.size(), network_.shared_activation);
    if (network_.has_prelu) {
      features = features.prelu(pass.take());
    }
    if (network_.lstm_cells > 0) {
      features = pass.lstm(features, feed.sequences, heads.states);
    }
    const Activation activation = network_.branch_activation;
    heads.outputs = pass.linear(pass.dense(features, network_.policy.size(), activation));
    if (network_.has_value_convolutions) {
      features = pass.convolutions(feed);
    }
    if (network_.has_value) {
      heads.values =
          pass.linear(pass.dense(features, network_.value.size(), activation)).squeeze(1);
    }
    if (network_.has_free_log_std) {
      const auto reals = static_cast<std::int64_t>(network_.action_reals());
      const at::Tensor means = heads.outputs.slice(1, -reals);
      heads.outputs =
          at::cat({heads.outputs.slice(1, 0, -reals), network_.squashes_mean ? means.tanh() : means,
                   pass.take().expand_as(means)},
                  1);
    }
    return heads;
  }

  Network network_;
};

}  // namespace

std::unique_ptr<Module> make_built_in_module(const Network& network, const Device& device) {
  return std::make_unique<BuiltInModule>(network, device);
}

}  // namespace rung::rl::detail::libtorch
