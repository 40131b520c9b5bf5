#include <ATen/ops/cat.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/zeros.h>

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

class DenseModule final : public Module {
 public:
  DenseModule(const Network& network, const Device& device) : Module(network), network_(network) {
    std::vector<Part> parts = dense_layout(network);
    std::vector<at::Tensor> zeros;
    zeros.reserve(parts.size());
    for (const Part& part : parts) {
      zeros.push_back(at::zeros(part.shape, device.floats()).requires_grad_());
    }
    adopt(std::move(parts), std::move(zeros), device.floats());
  }

 private:
  // It takes the weights in the order of `dense_layout`.
  Forward forward(const at::Tensor& observations) override {
    auto next = tensors().begin();
    const auto layer = [&](const at::Tensor& x) {
      const at::Tensor& weight = *next++;
      const at::Tensor& bias = *next++;
      return at::linear(x, weight, bias);
    };
    const auto stack = [&](at::Tensor x, std::size_t depth, Activation activation) {
      for (std::size_t i = 0; i < depth; ++i) {
        x = activate(activation, layer(x));
      }
      return x;
    };

    const at::Tensor features =
        stack(observations, network_.shared.size(), network_.shared_activation);
    Forward heads;
    heads.outputs = layer(stack(features, network_.policy.size(), network_.branch_activation));
    if (network_.has_value) {
      heads.values =
          layer(stack(features, network_.value.size(), network_.branch_activation)).squeeze(1);
    }
    if (network_.has_free_log_std) {
      const at::Tensor means = network_.squashes_mean ? heads.outputs.tanh() : heads.outputs;
      heads.outputs = at::cat({means, next->expand_as(means)}, 1);
    }
    return heads;
  }

  Network network_;
};

}  // namespace

std::unique_ptr<Module> make_dense_module(const Network& network, const Device& device) {
  return std::make_unique<DenseModule>(network, device);
}

}  // namespace rung::rl::detail::libtorch
