#pragma once

#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/linear.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "rung/rl/torch.hpp"

namespace rung::rl::detail::rig {

/// A hidden layer and two heads. `edit` may change what it gives.
class SmallModel : public Model {
 public:
  using Edit = std::function<Prediction(const Prediction&)>;

  SmallModel(const ModelSpec& spec, Edit edit)
      : edit_(std::move(edit)),
        hidden_(register_module("hidden", torch::nn::Linear(spec.inputs, 32))),
        policy_(register_module("policy", torch::nn::Linear(32, spec.outputs))),
        value_(register_module("value", torch::nn::Linear(32, 1))) {}

  Prediction forward(const torch::Tensor& observations) override {
    const torch::Tensor features = hidden_(observations).tanh();
    return edit_({.outputs = policy_(features), .values = value_(features)});
  }

 private:
  Edit edit_;
  torch::nn::Linear hidden_;
  torch::nn::Linear policy_;
  torch::nn::Linear value_;
};

inline Catalog::ModelMaker small_model(const SmallModel::Edit& edit = std::identity()) {
  return [edit](const ModelSpec& spec) { return std::make_shared<SmallModel>(spec, edit); };
}

/// Dropout, buffers, and weights that are frozen, tied or unused.
class AwkwardModel : public SmallModel {
 public:
  explicit AwkwardModel(const ModelSpec& spec)
      : SmallModel(spec, std::identity()),
        norm_(register_module("norm", torch::nn::BatchNorm1d(spec.inputs))),
        frozen_(register_parameter("frozen", torch::rand({1}) + 1, /*requires_grad=*/false)) {
    register_parameter("tied", register_parameter("unused", torch::randn({3})));
  }

  Prediction forward(const torch::Tensor& observations) override {
    // Read in C++, the number of rows becomes a constant of a trace.
    const torch::Tensor rows = observations.view({observations.size(0), -1});
    return SmallModel::forward(torch::dropout(norm_(rows) * frozen_, 0.1, is_training()));
  }

 private:
  torch::nn::BatchNorm1d norm_;
  torch::Tensor frozen_;
};

inline std::shared_ptr<Model> awkward_model(const ModelSpec& spec) {
  return std::make_shared<AwkwardModel>(spec);
}

}  // namespace rung::rl::detail::rig
