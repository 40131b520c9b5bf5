#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "rl/networks/learner.hpp"
#include "rl/torch/device.hpp"

namespace rung::rl::detail::libtorch {

/// How the rows of a batch form sequences, which are padded to one length.
struct Sequences {
  /// [length, sequences]: the row at each place.
  at::Tensor rows = {};
  /// [rows]: the place of each row, in the flattened above.
  at::Tensor places = {};
};

struct Feed {
  /// [rows, Network::inputs]. For pictures, the levels of their `Frames`.
  at::Tensor observations = {};
  /// [rows, Network::state_size()], for an LSTM.
  at::Tensor states = {};
  /// Without them, each row is a sequence.
  Sequences sequences = {};
  /// [rows, Network::numbers()], for numbers beside pictures.
  at::Tensor numbers = {};
};

struct Forward {
  /// [rows, Network::outputs]
  at::Tensor outputs = {};
  /// [rows], if the network has them.
  at::Tensor values = {};
  /// After each sequence.
  at::Tensor states = {};
  /// [rows, Network::raw_outputs()]
  at::Tensor raw_outputs = {};
};

/// A built-in network or a custom model, with its weights on a device. The trained ones are views
/// of one flat tensor, so that an optimiser's step is a few operations whatever the model.
class Module {
 public:
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  /// Q values are finished.
  Forward infer(const Feed& feed);
  /// Likewise, and ready for `gradients_of`. The optimiser's `updates` so far seed any dropout.
  Forward train(const Feed& feed, std::int64_t updates);
  /// Laid out as `trained()`.
  at::Tensor gradients_of(const at::Tensor& loss) const;

  const std::vector<Part>& layout() const { return layout_; }
  /// One for each part.
  const std::vector<at::Tensor>& tensors() const { return tensors_; }
  const at::Tensor& trained() const { return trained_; }

  /// The weights of all parts, as one flat vector.
  at::Tensor weights() const;
  void set_weights(const at::Tensor& weights);
  void copy_untrained(const Module& other);
  /// As `Learner::set_noise`. It is undefined for none.
  void set_noise(at::Tensor noise) { noise_ = std::move(noise); }

 protected:
  explicit Module(const Network& network)
      : is_q_(network.head == Head::QValues),
        choices_(static_cast<std::int64_t>(network.outputs)),
        atoms_(network.atoms),
        frames_(network.frames),
        picture_format_(network.convolutions.empty() ? at::MemoryFormat::Contiguous
                                                     : at::MemoryFormat::ChannelsLast) {}

  /// Takes over a tensor for each part, all of them on the device of `floats`.
  void adopt(std::vector<Part> layout, std::vector<at::Tensor> tensors,
             const at::TensorOptions& floats);

  /// Pictures become reals, as [rows, channels, height, width].
  Feed prepared(Feed feed) const;
  /// `tensors()`, in which the noisy layers have their noise.
  std::vector<at::Tensor> perturbed() const;

 private:
  virtual Forward forward(const Feed& feed) = 0;
  virtual Forward forward_in_training(const Feed& feed, std::int64_t /*updates*/) {
    return forward(feed);
  }
  Forward finish(Forward heads) const;

  bool is_q_;
  std::int64_t choices_;
  Atoms atoms_;
  Frames frames_;
  /// Convolutions and pooling are quicker with channels last, but a custom model may take views.
  at::MemoryFormat picture_format_;
  std::vector<Part> layout_;
  std::vector<at::Tensor> tensors_;
  std::vector<at::Tensor> trained_parts_;
  at::Tensor trained_;
  at::Tensor noise_;
};

// Call these inside `Device::run`.
std::unique_ptr<Module> make_built_in_module(const Network& network, const Device& device);
std::unique_ptr<Module> make_custom_module(const LearnerSpec& spec, const Device& device);
std::unique_ptr<Module> make_module(const LearnerSpec& spec, const Device& device);

}  // namespace rung::rl::detail::libtorch
