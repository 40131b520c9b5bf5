#include <torch/nn/modules/linear.h>

#include <memory>
#include <rung/rl/torch.hpp>
#include <rung/run.hpp>

namespace {

struct Linear : rung::rl::Model {
  explicit Linear(const rung::rl::ModelSpec& spec)
      : policy(register_module("policy", torch::nn::Linear(spec.inputs, spec.outputs))),
        value(register_module("value", torch::nn::Linear(spec.inputs, 1))) {}

  rung::rl::Prediction forward(const torch::Tensor& observations) override {
    return {.outputs = policy(observations), .values = value(observations)};
  }

  torch::nn::Linear policy;
  torch::nn::Linear value;
};

}  // namespace

int main() {
  rung::rl::Catalog catalog;
  catalog.add_model("linear", [](const auto& spec) { return std::make_shared<Linear>(spec); });
  const rung::Analysis analysis = rung::run({
      .trainable = rung::rl::trainable("PPO", catalog),
      .space = {{"env", "CartPole-v1"}, {"num_sgd_iter", 1}, {"model/custom_model", "linear"}},
      .stop = {.at_least = {{"training_iteration", 1}}},
  });
  return analysis.trial(0).status == rung::TrialStatus::Terminated ? 0 : 1;
}
