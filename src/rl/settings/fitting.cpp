// From what a config asks for to the network for an environment's spaces.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "rl/environments/boards.hpp"
#include "rl/environments/observation_parts.hpp"
#include "rl/settings/settings.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

bool has_libtorch() {
  try {
    torch_backend();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Why the pictures among an observation's numbers are to be numbers too. Empty if they are not.
std::string reason_to_flatten(const Settings& settings) {
  const Vision& vision = settings.vision;
  if (!settings.network.custom_model.empty()) {
    return "a custom model takes them so";
  }
  if (vision.convolutions && vision.convolutions->empty()) {
    return "'model/conv_filters' is empty";
  }
  if (settings.network.head == Head::SquashedGaussian) {
    return "SAC has only dense networks";
  }
  if (!settings.inputs.empty()) {
    return "the recordings of 'input' hold them so";
  }
  if (!vision.needed_by.empty() || vision.earlier_brightest) {
    return "";
  }
  if (vision.was_trained_flat) {
    return "the weights to carry on were trained so";
  }
  if (settings.placement.backend == Backend::Eigen) {
    return "the backend 'eigen' has no convolutions";
  }
  return has_libtorch() ? "" : "convolutions need LibTorch";
}

bool has_certain_inset(const Box& observations) {
  return !std::ranges::all_of(observations.insets, &Inset::is_optional);
}

/// One picture may lose a fourth channel. Of several, only three planes are taken for colours.
bool has_colours(const Box& observations) {
  const std::size_t channels = picture_in(observations).channels;
  return observations.insets.size() > 1 ? channels == 3 : channels >= 3;
}

bool is_taken_as_picture(const Box& observations, const Settings& settings) {
  const Vision& vision = settings.vision;
  if (!observations.insets.empty()) {
    return (has_certain_inset(observations) || !vision.needed_by.empty()) &&
           reason_to_flatten(settings).empty();
  }
  const bool is_asked_for = !vision.needed_by.empty() || vision.history > 1 ||
                            vision.earlier_brightest || !settings.network.custom_model.empty();
  return is_board(observations) ? is_asked_for : observations.is_image();
}

Frames frames_for(const Box& observations, const Settings& settings) {
  constexpr std::size_t longest_kept_side = 128;
  const ImageShape picture = picture_in(observations);
  const Vision& vision = settings.vision;
  Frames frames{.shape = picture,
                .is_centred = vision.is_centred,
                .has_reals = has_real_levels(observations)};
  if (vision.side > 0 || std::max(picture.height, picture.width) > longest_kept_side) {
    frames.shape.height = frames.shape.width = vision.side > 0 ? vision.side : 84;
  }
  if (vision.is_grey && has_colours(observations)) {
    frames.shape.channels = 1;
  }
  const bool needs_history =
      frames.shape.channels == 1 && observations.is_image() && settings.network.lstm_cells == 0;
  const std::size_t usual_history = needs_history ? 4 : 1;
  frames.history = vision.history > 0 ? vision.history : usual_history;
  return frames;
}

/// RLlib's default convolutions for sides of 84 and 42, extended to other sizes.
std::vector<Convolution> usual_convolutions(ImageShape shape) {
  std::vector<Convolution> layers;
  while (layers.size() < 2 || std::max(shape.height, shape.width) > 11) {
    const std::size_t stride = layers.empty() && shape.height >= 64 ? 4 : 2;
    layers.push_back({.channels = layers.empty() ? 16U : 32U,
                      .kernel = {2 * stride, 2 * stride},
                      .stride = {stride, stride}});
    shape = layers.back().output_for(shape);
  }
  layers.push_back({.channels = 256, .kernel = {shape.height, shape.width}, .is_padded = false});
  return layers;
}

/// Without a dense layer after the convolutions, the heads would be linear in the other numbers.
bool mixes_in_trunk(const Vision& vision, const Network& network) {
  return network.numbers() > 0 && vision.layers.empty();
}

void fit_convolutions(const Settings& settings, Network& network) {
  const Vision& vision = settings.vision;
  const ImageShape& shape = network.frames.shape;
  network.convolutions = vision.convolutions.value_or(usual_convolutions(shape));
  if (network.convolutions.empty()) {
    return;
  }
  if (network.convolved().size() == 0) {
    throw InputError(ErrorDetails{
        .key = "model/dim",
        .message =
            fmt::format("the config's convolutions leave nothing of frames of {} x {}; raise "
                        "'model/dim', or give smaller 'model/conv_filters'",
                        shape.height, shape.width)});
  }
  network.convolution_activation = vision.activation;
  if (!mixes_in_trunk(vision, network)) {
    network.shared = vision.layers;
  } else if (settings.has_given_activation) {
    return;
  }
  network.has_prelu = vision.has_prelu;
  network.shared_activation =
      vision.has_prelu ? Activation::Linear : vision.dense_activation.value_or(vision.activation);
}

void split_trunk(Network& network) {
  network.policy = network.value = std::exchange(network.shared, {});
  network.branch_activation = network.shared_activation;
  network.has_value_convolutions = !network.convolutions.empty();
}

}  // namespace

Network fitted(const Settings& settings, const EnvironmentSpec& spaces) {
  Network network = settings.network;
  const Vision& vision = settings.vision;
  network.inputs = spaces.observations.size();
  if (is_taken_as_picture(spaces.observations, settings)) {
    network.frames = frames_for(spaces.observations, settings);
    if (is_board(spaces.observations)) {
      network.frames.brightest =
          vision.earlier_brightest.value_or(brightest_in(spaces.observations));
    }
    network.inputs = network.frames.levels() + numbers_in(spaces.observations).size();
    if (network.custom_model.empty()) {
      fit_convolutions(settings, network);
    }
  } else if (!vision.needed_by.empty()) {
    throw InputError(ErrorDetails{
        .key = std::string(vision.needed_by),
        .message =
            fmt::format("the config's '{}' needs pictures, but {}; leave it out", vision.needed_by,
                        spaces.observations.insets.empty()
                            ? fmt::format("'{}' gives vectors", settings.task.env)
                            : "they are flattened, because " + reason_to_flatten(settings))});
  }
  if (settings.splits_trunk && network.lstm_cells == 0 &&
      !(vision.is_shared && network.sees_pictures())) {
    split_trunk(network);
  }
  network.outputs = outputs_for(spaces.actions);
  network.choice_counts = spaces.actions.choice_counts;
  if (!network.choice_counts.empty()) {
    network.head = Head::MultiAction;
  } else if (!spaces.actions.is_discrete() && !is_continuous(network.head)) {
    network.head = Head::Gaussian;
  }
  if (network.action_reals() == 0 || !network.custom_model.empty()) {
    network.has_free_log_std = network.squashes_mean = false;
  }
  check_size(network);
  return network;
}

std::vector<std::string> notices_of_fit(const Settings& settings, const EnvironmentSpec& spaces,
                                        const Network& network) {
  std::vector<std::string> notices;
  const Vision& vision = settings.vision;
  if (!network.sees_pictures()) {
    const bool is_chosen =
        !network.custom_model.empty() || (vision.convolutions && vision.convolutions->empty());
    if (has_certain_inset(spaces.observations) && !is_chosen) {
      notices.push_back("the pictures in the observations are flattened, because " +
                        reason_to_flatten(settings));
    }
    for (const std::string& key : vision.given_keys) {
      notices.push_back(fmt::format("'{}' has no effect on observations that are not images", key));
    }
  } else if (settings.filters.standardises && network.numbers() == 0) {
    notices.emplace_back(
        "'observation_filter' has no effect on pictures, which are scaled by their bounds");
  }
  if (vision.is_grey && network.frames.shape.channels > 1) {
    notices.emplace_back(
        "'model/grayscale' has no effect: the channels are not one picture's colours");
  }
  if (!network.convolutions.empty() && settings.has_given_trunk &&
      !mixes_in_trunk(vision, network)) {
    notices.emplace_back(
        "'model/fcnet_hiddens' has no effect after convolutions; 'model/post_fcnet_hiddens' has");
  }
  return notices;
}

}  // namespace rung::rl::detail
