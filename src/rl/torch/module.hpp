#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "rl/backend/learner.hpp"
#include "rl/torch/device.hpp"

namespace rung::rl::detail::libtorch {

struct Forward {
  /// [rows, Network::outputs]
  at::Tensor outputs = {};
  /// [rows], if the network has them.
  at::Tensor values = {};
};

/// A dense network or a custom model, with its weights on a device. The trained ones are views of
/// one flat tensor, so that an optimiser's step is a few operations whatever the model.
class Module {
 public:
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  /// Q values are finished.
  Forward infer(const at::Tensor& observations);
  /// Likewise, and ready for `gradients_of`. The optimiser's `updates` so far seed any dropout.
  Forward train(const at::Tensor& observations, std::int64_t updates);
  /// Laid out as `trained()`.
  at::Tensor gradients_of(const at::Tensor& loss) const;

  const std::vector<Part>& layout() const { return layout_; }
  /// One for each part.
  const std::vector<at::Tensor>& tensors() const { return tensors_; }
  const at::Tensor& trained() const { return trained_; }

  /// Of all parts, as one run of floats.
  at::Tensor weights() const;
  void set_weights(const at::Tensor& weights);
  void copy_untrained(const Module& other);

 protected:
  explicit Module(const Network& network) : is_q_(network.head == Head::QValues) {}

  /// Takes over a tensor for each part, all of them on the device of `floats`.
  void adopt(std::vector<Part> layout, std::vector<at::Tensor> tensors,
             const at::TensorOptions& floats);

 private:
  virtual Forward forward(const at::Tensor& observations) = 0;
  virtual Forward forward_in_training(const at::Tensor& observations, std::int64_t /*updates*/) {
    return forward(observations);
  }
  Forward finish(Forward heads) const;

  bool is_q_;
  std::vector<Part> layout_;
  std::vector<at::Tensor> tensors_;
  std::vector<at::Tensor> trained_parts_;
  at::Tensor trained_;
};

// Call these inside `Device::run`.
std::unique_ptr<Module> make_dense_module(const Network& network, const Device& device);
std::unique_ptr<Module> make_custom_module(const LearnerSpec& spec, const Device& device);
std::unique_ptr<Module> make_module(const LearnerSpec& spec, const Device& device);

}  // namespace rung::rl::detail::libtorch
