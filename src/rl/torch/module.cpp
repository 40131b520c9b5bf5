#include "rl/torch/module.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <string>
#include <utility>

namespace rung::rl::detail::libtorch {

void Module::adopt(std::vector<Part> layout, std::vector<at::Tensor> tensors,
                   const at::TensorOptions& floats) {
  const c10::NoGradGuard no_gradients;
  layout_ = std::move(layout);
  tensors_ = std::move(tensors);
  std::int64_t size = 0;
  for (std::size_t i = 0; i < layout_.size() && layout_[i].is_trained; ++i) {
    trained_parts_.push_back(tensors_[i]);
    size += tensors_[i].numel();
  }
  trained_ = at::empty({size}, floats);
  std::int64_t start = 0;
  for (const at::Tensor& part : trained_parts_) {
    part.set_data(trained_.narrow(0, start, part.numel()).view(part.sizes()).copy_(part));
    start += part.numel();
  }
}

Forward Module::finish(Forward heads) const {
  if (is_q_ && heads.values.defined()) {
    const at::Tensor mean = heads.outputs.mean(1, /*keepdim=*/true);
    return {.outputs = heads.values.unsqueeze(1) + heads.outputs - mean};
  }
  return heads;
}

Feed Module::prepared(Feed feed) const {
  if (frames_.history > 0) {
    const ImageShape shape = frames_.stacked();
    const at::Tensor reals =
        feed.observations
            .view({-1, static_cast<std::int64_t>(shape.channels),
                   static_cast<std::int64_t>(shape.height), static_cast<std::int64_t>(shape.width)})
            .to(at::kFloat, /*non_blocking=*/false, /*copy=*/true, picture_format_);
    feed.observations = frames_.is_centred ? reals.mul_(2.0 / 255).sub_(1) : reals.mul_(1.0 / 255);
  }
  return feed;
}

Forward Module::infer(const Feed& feed) {
  const c10::NoGradGuard no_gradients;
  return finish(forward(prepared(feed)));
}

Forward Module::train(const Feed& feed, std::int64_t updates) {
  return finish(forward_in_training(prepared(feed), updates));
}

at::Tensor Module::gradients_of(const at::Tensor& loss) const {
  if (!loss.requires_grad()) {
    throw InputError("the model's outputs depend on none of its trained parameters");
  }
  std::vector<at::Tensor> gradients =
      torch::autograd::grad({loss}, trained_parts_, {}, /*retain_graph=*/false,
                            /*create_graph=*/false, /*allow_unused=*/true);
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    at::Tensor& gradient = gradients[i];
    gradient = (gradient.defined() ? gradient : at::zeros_like(trained_parts_[i])).reshape({-1});
  }
  return at::cat(gradients);
}

at::Tensor Module::weights() const {
  std::vector<at::Tensor> runs = {trained_};
  for (std::size_t i = trained_parts_.size(); i < tensors_.size(); ++i) {
    runs.push_back(tensors_[i].detach().reshape({-1}).to(at::kFloat));
  }
  return at::cat(runs);
}

void Module::set_weights(const at::Tensor& weights) {
  const c10::NoGradGuard no_gradients;
  std::int64_t size = 0;
  for (const at::Tensor& tensor : tensors_) {
    size += tensor.numel();
  }
  if (weights.numel() != size) {
    throw InputError("the model has " + std::to_string(size) + " weights, but was given " +
                     std::to_string(weights.numel()));
  }
  std::int64_t start = 0;
  for (const at::Tensor& tensor : tensors_) {
    tensor.copy_(weights.narrow(0, start, tensor.numel()).view(tensor.sizes()));
    start += tensor.numel();
  }
}

void Module::copy_untrained(const Module& other) {
  const c10::NoGradGuard no_gradients;
  for (std::size_t i = trained_parts_.size(); i < tensors_.size(); ++i) {
    tensors_[i].copy_(other.tensors_.at(i));
  }
}

std::unique_ptr<Module> make_module(const LearnerSpec& spec, const Device& device) {
  return spec.make_model ? make_custom_module(spec, device)
                         : make_built_in_module(spec.network, device);
}

}  // namespace rung::rl::detail::libtorch
