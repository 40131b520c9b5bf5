#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "rl/torch/module.hpp"
#include "rl/torch/seeded_draws.hpp"
#include "rung/random.hpp"
#include "rung/rl/torch.hpp"

namespace rung::rl::detail::libtorch {
namespace {

std::string describe_tensor(const at::Tensor& tensor) {
  return tensor.defined() ? c10::str(tensor.scalar_type(), ' ', tensor.sizes()) : "nothing";
}

bool is_float_of_shape(const at::Tensor& tensor, at::IntArrayRef shape) {
  return tensor.defined() && tensor.scalar_type() == at::kFloat && tensor.sizes() == shape;
}

class CustomModule final : public Module {
 public:
  CustomModule(const LearnerSpec& spec, const Device& device)
      : Module(spec.network), network_(spec.network), seed_(spec.seed) {
    try {
      SeededDraws draws(c10::kCPU, seed_);
      model_ = spec.make_model({.inputs = network_.inputs,
                                .outputs = network_.outputs,
                                .options = network_.custom_options,
                                .image = network_.frames.stacked(),
                                .stage = network_.stage});
      if (!model_) {
        refuse("was not made: its maker returned nothing");
      }
      model_->to(c10::Device(c10::kCPU));
      draws_in_training_ = draws_in_a_trial_run(draws);
    } catch (const c10::Error& error) {
      refuse("cannot be built: " + message_of(error));
    }
    model_->to(device.floats().device());
    adopt_weights(device);
  }

 private:
  [[noreturn]] void refuse(const std::string& fault) const {
    throw InputError("the custom model '" + network_.custom_model + "' " + fault);
  }

  // This also finds a wrong shape before any step is taken.
  bool draws_in_a_trial_run(SeededDraws& draws) {
    const c10::NoGradGuard no_gradients;
    std::vector<std::pair<at::Tensor, at::Tensor>> buffers;
    for (const at::Tensor& buffer : model_->buffers()) {
      buffers.emplace_back(buffer, buffer.clone());
    }
    const at::Tensor before = draws.state();
    model_->train();
    predict(prepared({at::zeros({2, static_cast<std::int64_t>(network_.inputs)}, at::kFloat)})
                .observations);
    for (const auto& [buffer, as_built] : buffers) {
      buffer.copy_(as_built);
    }
    return !draws.state().equal(before);
  }

  void adopt_weights(const Device& device) {
    std::vector<Part> parts;
    std::vector<at::Tensor> found;
    const auto add = [&](const torch::OrderedDict<std::string, at::Tensor>& named, bool trained) {
      for (const auto& item : named) {
        const at::Tensor& tensor = item.value();
        // A tied weight has several names.
        const auto is_this = [&](const at::Tensor& other) { return other.is_same(tensor); };
        if (tensor.requires_grad() != trained || std::ranges::any_of(found, is_this)) {
          continue;
        }
        if (trained && tensor.scalar_type() != at::kFloat) {
          refuse("has '" + item.key() + "' as " + describe_tensor(tensor) + ", and needs Float");
        }
        parts.push_back({.name = item.key(), .shape = tensor.sizes().vec(), .is_trained = trained});
        found.push_back(tensor);
      }
    };
    add(model_->named_parameters(), true);
    if (parts.empty()) {
      refuse("has nothing to train; give its layers to register_module");
    }
    add(model_->named_parameters(), false);
    add(model_->named_buffers(), false);
    adopt(std::move(parts), std::move(found), device.floats());
  }

  Forward predict(const at::Tensor& observations) {
    const std::int64_t rows = observations.size(0);
    const auto outputs = static_cast<std::int64_t>(network_.outputs);
    Prediction prediction;
    try {
      prediction = model_->forward(observations);
    } catch (const c10::OutOfMemoryError&) {
      throw;
    } catch (const c10::Error& error) {
      refuse(c10::str("failed on observations ", observations.sizes(), ": ", message_of(error)));
    }
    if (!is_float_of_shape(prediction.outputs, {rows, outputs})) {
      refuse(c10::str("gave ", describe_tensor(prediction.outputs), " as its outputs, and needs ",
                      "Float [", rows, ", ", outputs, "]: a row of ModelSpec::outputs for each ",
                      "observation"));
    }
    if (!network_.has_value) {
      return {.outputs = prediction.outputs};
    }
    if (!is_float_of_shape(prediction.values, {rows}) &&
        !is_float_of_shape(prediction.values, {rows, 1})) {
      refuse(c10::str("gave ", describe_tensor(prediction.values), " as its values, and needs ",
                      "Float [", rows, "]: one for each observation"));
    }
    return {.outputs = prediction.outputs, .values = prediction.values.reshape({-1})};
  }

  Forward forward(const Feed& feed) override {
    if (model_->is_training()) {
      model_->eval();
    }
    return predict(feed.observations);
  }

  Forward forward_in_training(const Feed& feed, std::int64_t updates) override {
    if (!model_->is_training()) {
      model_->train();
    }
    // Only models that use random numbers lock the generator. The seed is derived from checkpointed
    // state.
    std::optional<SeededDraws> draws;
    if (draws_in_training_) {
      passes_ = std::exchange(updates_, updates) == updates ? passes_ + 1 : 0;
      draws.emplace(feed.observations.device(),
                    derive_seed(derive_seed(seed_, static_cast<std::uint64_t>(updates)), passes_));
    }
    // A model may work in place on its input, and the next epoch needs the batch.
    return predict(feed.observations.clone());
  }

  Network network_;
  std::uint64_t seed_;
  std::shared_ptr<Model> model_;
  bool draws_in_training_ = false;
  std::int64_t updates_ = -1;
  /// Since `updates_` last changed.
  std::uint64_t passes_ = 0;
};

}  // namespace

std::unique_ptr<Module> make_custom_module(const LearnerSpec& spec, const Device& device) {
  return std::make_unique<CustomModule>(spec, device);
}

}  // namespace rung::rl::detail::libtorch
