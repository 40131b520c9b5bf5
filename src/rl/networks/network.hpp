#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rl/networks/atoms.hpp"
#include "rung/config.hpp"
#include "rung/random.hpp"
#include "rung/rl/environment.hpp"

namespace rung::rl::detail {

enum class Activation { Linear, Tanh, Relu, Elu };

/// What a network's outputs mean.
enum class Head {
  /// A logit for each choice.
  Categorical,
  /// The means, and then as many log standard deviations.
  Gaussian,
  /// A Q value for each choice. With a value head, Q = value + outputs - mean(outputs).
  QValues,
  /// As `Gaussian`, but an action is the tanh of a draw.
  SquashedGaussian,
  /// The logits of several choices, one after another, and then a `Gaussian` for any reals.
  MultiAction,
};

constexpr bool is_continuous(Head head) {
  return head == Head::Gaussian || head == Head::SquashedGaussian;
}

constexpr bool is_one_choice(Head head) {
  return head == Head::Categorical || head == Head::QValues;
}

inline constexpr float full_brightness = 255;

/// Pictures as a network sees them: a plane of bytes for each channel, the oldest frame first.
struct Frames {
  ImageShape shape = {};
  /// 0 if the observations are not pictures.
  std::size_t history = 0;
  /// Bytes are mapped onto [-1, 1] instead of [0, 1].
  bool is_centred = false;
  /// The environment's level that becomes the highest byte.
  float brightest = full_brightness;
  /// Each level is the four bytes of a float, on the same scale, since a byte would lose too much.
  bool has_reals = false;

  std::size_t levels() const { return shape.size() * history; }
  std::size_t bytes_of_one() const { return shape.size() * (has_reals ? sizeof(float) : 1); }
  /// In bytes.
  std::size_t size() const { return bytes_of_one() * history; }
  ImageShape stacked() const { return {shape.height, shape.width, shape.channels * history}; }
  friend bool operator==(const Frames&, const Frames&) = default;
};

struct Convolution {
  /// What is applied to the convolution's output.
  enum class Then {
    Activate,
    /// And take the maximum of each 2 x 2.
    ActivateAndPool,
    /// As in IMPALA: 3 x 3 maxima at a stride of 2, and two blocks of two more convolutions.
    ResidualBlocks,
  };
  /// Height and width.
  using Sides = std::array<std::size_t, 2>;

  std::size_t channels = 0;
  Sides kernel = {};
  Sides stride = {1, 1};
  /// TensorFlow's `same`, or else its `valid`.
  bool is_padded = true;
  Then then = Then::Activate;

  /// Its size is 0 if the input is too small.
  ImageShape output_for(const ImageShape& input) const;
  friend bool operator==(const Convolution&, const Convolution&) = default;
};

/// `convolutions`, dense `shared` layers and an LSTM; then dense `policy` layers and `policy_head`,
/// beside `value` and `value_head`. Numbers beside a picture pass a dense layer, and join what the
/// convolutions give. Each hidden layer ends in its activation. A custom model replaces all that
/// follows `frames`.
struct Network {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  Head head = Head::Categorical;
  bool has_value = true;

  std::vector<std::size_t> shared = {};
  std::vector<std::size_t> policy = {};
  std::vector<std::size_t> value = {};
  Activation shared_activation = Activation::Tanh;
  Activation branch_activation = Activation::Tanh;
  /// `policy_head` ends with the means, and the weights `log_std` are the remaining outputs.
  bool has_free_log_std = false;
  /// The means go through tanh. It needs `has_free_log_std`.
  bool squashes_mean = false;

  std::string custom_model = {};
  Config custom_options = {};
  int stage = 1;

  /// With pictures, `inputs` is their levels plus any numbers beside them.
  Frames frames = {};
  std::vector<Convolution> convolutions = {};
  Activation convolution_activation = Activation::Relu;
  /// The `value` layers follow a copy of the convolutions. It needs no `shared` layers.
  bool has_value_convolutions = false;
  /// The `shared` layers are followed by a PReLU.
  bool has_prelu = false;
  std::size_t lstm_cells = 0;

  /// With several, the heads of a Q network give a logit for each atom in place of each number.
  /// They are joined as Q values are, and the outputs are the means of their distributions.
  Atoms atoms = {};
  /// The layers from `policy` on are noisy.
  bool is_noisy = false;
  /// For `Head::MultiAction`, those of its `ActionSpace`.
  std::vector<int> choice_counts = {};

  bool sees_pictures() const { return frames.history > 0; }
  /// How many reals an observation has beside its pictures.
  std::size_t numbers() const { return inputs - frames.levels(); }
  /// How many reals an action has beside its choices.
  std::size_t action_reals() const;
  /// An LSTM's state is its outputs followed by its cells.
  std::size_t state_size() const { return 2 * lstm_cells; }
  bool is_dense() const {
    return custom_model.empty() && convolutions.empty() && !has_prelu && lstm_cells == 0;
  }
  /// What the convolutions make of the pictures.
  ImageShape convolved() const;
  /// The outputs before any atoms are averaged, with the atoms of a choice side by side.
  std::size_t raw_outputs() const { return outputs * atoms.count; }
  std::size_t head_outputs() const {
    return raw_outputs() - (has_free_log_std ? action_reals() : 0);
  }
};

/// How many outputs a policy needs for these actions.
std::size_t outputs_for(const ActionSpace& actions);

/// One named tensor within a flat vector of weights.
struct Part {
  std::string name = {};
  std::vector<std::int64_t> shape = {};
  /// False for a custom model's buffers and frozen weights, which come after all others.
  bool is_trained = true;

  std::size_t size() const;
  friend bool operator==(const Part&, const Part&) = default;
};

inline constexpr std::string_view sigma_prefix = "sigma.";

/// In the order of the forward pass, with PyTorch's shapes. docs/rl.md lists their names. The parts
/// of noisy layers come once more at the end, as their sigmas.
std::vector<Part> built_in_layout(const Network& network);

/// Throws `InputError` if a built-in network has too many weights.
void check_size(const Network& network);

struct Initialisation {
  /// Glorot's uniform draw for hidden layers, or else rows of length 1.
  bool is_glorot = false;
  /// The length of the heads' rows.
  double policy_gain = 0.01;
  double value_gain = 0.01;
  double log_std = 0;
  /// A noisy layer's sigmas are this over the root of its inputs.
  double sigma = 0.5;
};

/// Drawn here, so that both back ends start from the same weights.
std::vector<float> initial_weights(const Network& network, const Initialisation& how,
                                   Random random);

}  // namespace rung::rl::detail
