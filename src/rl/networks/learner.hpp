#pragma once

// The interface between the algorithms and the back ends. Spans are row-major, in host memory.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "rl/networks/losses.hpp"
#include "rl/networks/network.hpp"
#include "rung/rl/catalog.hpp"
#include "rung/rl/optimizer.hpp"

namespace rung::rl::detail {

/// The built-in rules are PyTorch's. With g the clipped gradient and t the update's number:
///
///     Adam     m = beta1 m + (1 - beta1) g;  v = beta2 v + (1 - beta2) g^2
///              w -= lr (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + epsilon)
///     RmsProp  v = beta2 v + (1 - beta2) g^2;  w -= lr g / (sqrt(v) + epsilon)
///     Sgd      m = beta1 m + g;  w -= lr m
struct OptimizerRule {
  enum class Kind { Adam, RmsProp, Sgd, Custom };

  Kind kind = Kind::Adam;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// Gradients are multiplied by min(1, max_norm / (norm + 1e-6)).
  float max_norm = no_limit;
  Optimizer custom = {};

  std::size_t slots() const {
    if (kind == Kind::Custom) {
      return custom.slots;
    }
    return kind == Kind::Adam ? 2 : 1;
  }
};

struct OptimizerState {
  std::int64_t updates = 0;
  /// A run for each slot, laid out as the trained weights: m before v.
  std::vector<float> memory = {};
};

struct LearnerSpec {
  Network network = {};
  OptimizerRule optimizer = {};
  /// Set for a custom model, which draws its own weights from `seed`. Built-in ones start at 0.
  Catalog::ModelMaker make_model = {};
  std::uint64_t seed = 0;
  /// A CUDA device; unset for the CPU.
  std::optional<int> gpu = {};
  /// For LibTorch's operators on the CPU.
  int threads = 1;
};

/// What a network is shown, a row for each step: reals, pictures or both.
struct Inputs {
  std::span<const float> observations = {};
  std::span<const std::uint8_t> frames = {};
  /// The LSTM's states. Inference overwrites them with the next ones.
  std::span<float> states = {};
};

/// What a sampler needs of a network.
class Inference {
 public:
  Inference() = default;
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;
  virtual ~Inference() = default;

  /// `values` may be empty. For `Head::QValues` it is, and `outputs` are the finished Q values.
  virtual void infer(const Inputs& inputs, std::span<float> outputs, std::span<float> values) = 0;
};

/// A network with its gradients and its optimiser. Any thread may use it, one at a time.
class Learner : public Inference {
 public:
  /// As `infer`, but it gives `Network::raw_outputs`.
  virtual void infer_raw(const Inputs& inputs, std::span<float> outputs) = 0;
  /// For each noisy layer in turn, a number for each input and then for each output. It holds until
  /// the next call. While it is empty, as at first, the layers have their means.
  virtual void set_noise(std::span<const float> noise) = 0;

  /// The batch's memory must last until the next `load`. Its rows start in their own order.
  virtual void load(const PolicyBatch& batch) = 0;
  /// Position i now stands for the loaded row `rows[i]`.
  virtual void reorder(std::span<const std::int64_t> rows) = 0;
  /// Replaces the gradients by those of the loss at the positions [begin, end).
  virtual void differentiate(const PolicyLoss& loss, std::size_t begin, std::size_t end) = 0;
  /// Likewise for a Q loss. It writes each row's error.
  virtual void differentiate(const QBatch& batch, std::span<float> errors) = 0;
  /// Likewise for a loss of the raw outputs, which may use other learners. It is left out of the
  /// report.
  virtual void differentiate_outputs(const Inputs& inputs, std::size_t rows,
                                     const OutputLoss& loss) = 0;
  /// For a dense network with one output and no value. It writes each row's output, and the
  /// output's derivatives by as many of the row's last inputs as `slopes` has room for.
  virtual void infer_slopes(std::span<const float> inputs, std::span<float> outputs,
                            std::span<float> slopes) = 0;
  /// Clips the gradients, and updates the weights.
  virtual void descend(double learning_rate) = 0;
  /// The mean losses since the last call. In a policy's update, no other call waits for the GPU.
  virtual LossReport take_report() = 0;

  // `other` is of the same back end and network. When these return, it is free to change.
  virtual void copy_weights(const Learner& other) = 0;
  /// Moves the weights this share of the way to the other's.
  virtual void blend_weights(const Learner& other, float share) = 0;
  /// It also takes the weights that are not trained, which `differentiate` may have changed.
  virtual void copy_gradients(const Learner& other) = 0;
  /// Moves the gradients this share of the way to the other's.
  virtual void blend_gradients(const Learner& other, float share) = 0;
  /// Lets `change` edit the gradients in host memory. Their order depends on the back end.
  virtual void change_gradients(const std::function<void(std::span<float>)>& change) = 0;

  // These use one layout on every back end and device.
  virtual std::vector<Part> layout() const = 0;
  virtual std::vector<float> weights() const = 0;
  virtual void set_weights(std::span<const float> weights) = 0;
  /// The trained weights' gradients. They are valid between `differentiate` and `descend`.
  virtual std::vector<float> gradients() const = 0;
  virtual OptimizerState optimizer_state() const = 0;
  virtual void set_optimizer_state(const OptimizerState& state) = 0;
};

}  // namespace rung::rl::detail
