#include "rl/torch/learner.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "rl/torch/descent.hpp"
#include "rl/torch/device.hpp"
#include "rl/torch/losses.hpp"
#include "rl/torch/module.hpp"
#include "rl/torch/sequence_plan.hpp"

namespace rung::rl::detail::libtorch {
namespace {

/// The mean of tensors, kept on their device.
class DeviceMean {
 public:
  DeviceMean(std::int64_t size, const Device& device)
      : sum_(at::zeros({size}, device.floats().dtype(at::kDouble))) {}

  void add(const at::Tensor& terms) {
    sum_.add_(terms.detach());
    ++count_;
  }

  at::Tensor take() {
    at::Tensor mean = sum_ / std::max<std::int64_t>(std::exchange(count_, 0), 1);
    sum_.zero_();
    return mean;
  }

 private:
  at::Tensor sum_;
  std::int64_t count_ = 0;
};

class TorchLearner final : public Learner {
 public:
  /// Inside `device.run`, so that every tensor belongs to its stream.
  TorchLearner(const LearnerSpec& spec, const Device& device)
      : device_(device),
        policy_(spec.network),
        numbers_(static_cast<std::int64_t>(spec.network.numbers())),
        pixels_(static_cast<std::int64_t>(spec.network.frames.levels())),
        has_real_levels_(spec.network.frames.has_reals),
        module_(make_module(spec, device)),
        descent_(spec.optimizer, module_->trained(), device),
        gradients_(at::zeros_like(module_->trained())),
        losses_(5, device),
        norms_(1, device) {}

  void infer(const Inputs& inputs, std::span<float> outputs, std::span<float> values) override {
    if (outputs.empty()) {
      return;
    }
    device_.run([&] {
      Feed feed = upload(inputs);
      if (!inputs.states.empty()) {
        feed.states = device_.upload(inputs.states).view({feed.observations.size(0), -1});
      }
      const Forward now = module_->infer(feed);
      if (!inputs.states.empty()) {
        device_.download(now.states, inputs.states);
      }
      device_.download(now.outputs, outputs);
      if (!values.empty() && now.values.defined()) {
        device_.download(now.values, values);
      }
    });
  }

  void infer_raw(const Inputs& inputs, std::span<float> outputs) override {
    device_.run([&] { device_.download(module_->infer(upload(inputs)).raw_outputs, outputs); });
  }

  void set_noise(std::span<const float> noise) override {
    device_.run([&] { module_->set_noise(noise.empty() ? at::Tensor() : device_.upload(noise)); });
  }

  void load(const PolicyBatch& batch) override {
    device_.run([&] {
      const auto column = [&](std::span<const float> numbers) {
        return numbers.empty() ? at::Tensor() : device_.upload(numbers);
      };
      const auto matrix = [&](std::span<const float> numbers) {
        return numbers.empty() ? at::Tensor()
                               : device_.upload(numbers).view({std::ssize(batch.advantages), -1});
      };
      loaded_ = {.observations = matrix(batch.observations),
                 .actions = matrix(batch.actions),
                 .old_outputs = matrix(batch.old_outputs),
                 .old_log_probs = column(batch.old_log_probs),
                 .advantages = column(batch.advantages),
                 .value_targets = column(batch.value_targets),
                 .states = matrix(batch.states)};
      frames_ = at::Tensor();
      frames_ = batch.frames.empty() ? at::Tensor() : upload_frames(batch.frames);
      order_ = at::Tensor();
      sequences_.load(batch);
      ordered_ = loaded_;
      episodes_ = upload_episodes(batch.episode_ends);
    });
  }

  void reorder(std::span<const std::int64_t> rows) override {
    device_.run([&] {
      order_ = device_.upload(rows);
      sequences_.reorder(rows);
      ordered_ = loaded_.with([&](const at::Tensor& all) { return all.index_select(0, order_); });
    });
  }

  void differentiate(const PolicyLoss& loss, std::size_t begin, std::size_t end) override {
    device_.run([&] {
      const c10::AutoGradMode with_gradients(true);
      const auto minibatch = [&](const at::Tensor& all) {
        return all.slice(0, static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end));
      };
      const PolicyTensors batch = loss.kl_by_episode ? loaded_ : ordered_.with(minibatch);
      Feed feed{batch.observations, batch.states};
      if (frames_.defined()) {
        feed.numbers = batch.observations;
        // Frames are too large to keep in a second order.
        feed.observations =
            order_.defined() ? frames_.index_select(0, minibatch(order_)) : minibatch(frames_);
      }
      if (batch.states.defined()) {
        feed.sequences = sequences_.at(begin, end, device_);
      }
      const Forward now = module_->train(feed, descent_.updates());
      const LossTerms terms = policy_loss(loss, policy_, now, batch, episodes_);
      gradients_ = module_->gradients_of(loss.is_summed ? terms.total * batch.advantages.size(0)
                                                        : terms.total);
      const c10::NoGradGuard no_gradients;
      losses_.add(at::stack({terms.total, terms.policy, terms.value, terms.entropy, terms.kl}));
    });
  }

  void differentiate(const QBatch& batch, std::span<float> errors) override {
    device_.run([&] {
      const c10::AutoGradMode with_gradients(true);
      const Forward now =
          module_->train(upload({batch.observations, batch.frames}), descent_.updates());
      const at::Tensor row_errors =
          q_errors(now.outputs, device_.upload(batch.actions), device_.upload(batch.targets));
      const at::Tensor total = q_loss(row_errors, device_.upload(batch.weights));
      gradients_ = module_->gradients_of(total);
      losses_.add(at::cat({total.detach().view({1}), at::zeros({4}, device_.floats())}));
      device_.download(row_errors, errors);
    });
  }

  void differentiate_outputs(const Inputs& inputs, std::size_t /*rows*/,
                             const OutputLoss& loss) override {
    device_.run([&] {
      const c10::AutoGradMode with_gradients(true);
      const at::Tensor outputs = module_->train(upload(inputs), descent_.updates()).raw_outputs;
      std::vector<float> slopes(static_cast<std::size_t>(outputs.numel()));
      loss(0, device_.download(outputs), slopes);
      gradients_ = module_->gradients_of((outputs.flatten() * device_.upload(slopes)).sum());
    });
  }

  void infer_slopes(std::span<const float> inputs, std::span<float> outputs,
                    std::span<float> slopes) override {
    device_.run([&] {
      const c10::AutoGradMode with_gradients(true);
      const at::Tensor given = upload({inputs}).observations.detach().requires_grad_();
      const at::Tensor found = module_->train({given}, descent_.updates()).outputs;
      const auto count = static_cast<std::int64_t>(slopes.size() / outputs.size());
      device_.download(found, outputs);
      device_.download(
          torch::autograd::grad({found.sum()}, {given})[0].narrow(1, numbers_ - count, count),
          slopes);
    });
  }

  void descend(double learning_rate) override {
    device_.run([&] { norms_.add(descent_.step(gradients_, learning_rate)); });
  }

  LossReport take_report() override {
    const std::vector<float> means =
        device_.run([&] { return device_.download(at::cat({losses_.take(), norms_.take()})); });
    return {.total = means[0],
            .policy = means[1],
            .value = means[2],
            .entropy = means[3],
            .kl = means[4],
            .gradient_norm = means[5]};
  }

  void copy_weights(const Learner& other) override {
    const auto& source = static_cast<const TorchLearner&>(other);
    copy_from(source, source.module_->trained(), module_->trained());
  }

  void blend_weights(const Learner& other, float share) override {
    const auto& source = static_cast<const TorchLearner&>(other);
    device_.run([&] {
      const at::Tensor theirs = at::empty_like(module_->trained());
      copy_from(source, source.module_->trained(), theirs);
      module_->trained().lerp_(theirs, share);
    });
  }

  void copy_gradients(const Learner& other) override {
    const auto& source = static_cast<const TorchLearner&>(other);
    copy_from(source, source.gradients_, gradients_);
  }

  void blend_gradients(const Learner& other, float share) override {
    const auto& source = static_cast<const TorchLearner&>(other);
    device_.run([&] {
      const at::Tensor theirs = at::empty_like(gradients_);
      copy_from(source, source.gradients_, theirs);
      gradients_.lerp_(theirs, share);
    });
  }

  void change_gradients(const std::function<void(std::span<float>)>& change) override {
    std::vector<float> numbers = gradients();
    change(numbers);
    device_.run([&] { gradients_.copy_(device_.upload(numbers)); });
  }

  std::vector<Part> layout() const override { return module_->layout(); }

  std::vector<float> weights() const override {
    return device_.run([&] { return device_.download(module_->weights()); });
  }

  void set_weights(std::span<const float> weights) override {
    device_.run([&] { module_->set_weights(device_.upload(weights)); });
  }

  std::vector<float> gradients() const override {
    return device_.run([&] { return device_.download(gradients_); });
  }

  OptimizerState optimizer_state() const override {
    return device_.run([&] { return descent_.state(); });
  }

  void set_optimizer_state(const OptimizerState& state) override {
    device_.run([&] { descent_.set_state(state); });
  }

 private:
  at::Tensor upload_frames(std::span<const std::uint8_t> frames) const {
    const at::Tensor bytes = device_.upload(frames);
    return (has_real_levels_ ? bytes.view(at::kFloat) : bytes).view({-1, pixels_});
  }

  Feed upload(const Inputs& inputs) const {
    const at::Tensor numbers =
        numbers_ > 0 ? device_.upload(inputs.observations).view({-1, numbers_}) : at::Tensor();
    return pixels_ > 0 ? Feed{.observations = upload_frames(inputs.frames), .numbers = numbers}
                       : Feed{numbers};
  }

  EpisodeTensors upload_episodes(std::span<const std::size_t> ends) const {
    if (ends.empty()) {
      return {};
    }
    std::vector<std::int64_t> of_row;
    std::vector<float> lengths;
    for (const std::size_t end : ends) {
      const std::size_t length = end - of_row.size();
      of_row.resize(end, std::ssize(lengths));
      lengths.push_back(static_cast<float>(length));
    }
    return {.of_row = device_.upload(of_row), .lengths = device_.upload(lengths)};
  }

  // The copy runs after what the source has queued. What the source queues next runs after the
  // copy, which also covers the reuse of memory that it frees.
  void copy_from(const TorchLearner& source, const at::Tensor& from, const at::Tensor& to) {
    device_.run([&] {
      device_.follow(source.device_);
      to.copy_(from);
      module_->copy_untrained(*source.module_);
      source.device_.follow(device_);
    });
  }

  Device device_;
  Distribution policy_;
  std::int64_t numbers_;
  std::int64_t pixels_;
  bool has_real_levels_;
  std::unique_ptr<Module> module_;
  Descent descent_;
  at::Tensor gradients_;
  PolicyTensors loaded_;
  PolicyTensors ordered_;
  at::Tensor frames_;
  /// Undefined while the rows are in their own order.
  at::Tensor order_;
  SequencePlan sequences_;
  EpisodeTensors episodes_;
  /// Of `LossTerms`, in their order.
  DeviceMean losses_;
  DeviceMean norms_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const LearnerSpec& spec) {
  const Device device(spec.gpu, spec.threads);
  return device.run([&] { return std::make_unique<TorchLearner>(spec, device); });
}

}  // namespace rung::rl::detail::libtorch
