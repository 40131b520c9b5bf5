#include "rl/networks/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>

#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

void draw_rows_of_length(double length, std::size_t columns, std::span<float> matrix,
                         Random& random) {
  for (std::size_t start = 0; start < matrix.size(); start += columns) {
    const std::span<float> row = matrix.subspan(start, columns);
    double squares = 0;
    for (float& weight : row) {
      weight = static_cast<float>(random.normal());
      squares += static_cast<double>(weight) * weight;
    }
    for (float& weight : row) {
      weight *= static_cast<float>(length / std::sqrt(squares));
    }
  }
}

void draw_glorot(const Part& part, std::span<float> matrix, Random& random) {
  const double bound = std::sqrt(6 / static_cast<double>(part.shape[0] + part.shape[1]));
  for (float& weight : matrix) {
    weight = static_cast<float>(bound * (2 * random.uniform() - 1));
  }
}

Part part_of(std::string name, std::initializer_list<std::size_t> sides) {
  return {.name = std::move(name), .shape = {sides.begin(), sides.end()}};
}

/// Beside hundreds of a picture's features, a few bare numbers would hardly be learnt from.
constexpr std::size_t features_of_numbers = 256;

/// What the first of the layers after the convolutions takes.
std::size_t features_in(const Network& network) {
  if (!network.sees_pictures()) {
    return network.inputs;
  }
  return network.convolved().size() + (network.numbers() > 0 ? features_of_numbers : 0);
}

void add_convolutions(const std::string& stack, const Network& network, std::vector<Part>& parts) {
  std::size_t inputs = network.frames.stacked().channels;
  for (std::size_t i = 0; const Convolution& layer : network.convolutions) {
    const std::string name = fmt::format("{}.{}", stack, i++);
    const auto add = [&](const std::string& suffix) {
      parts.push_back(
          part_of(name + suffix + ".weight", {layer.channels, std::exchange(inputs, layer.channels),
                                              layer.kernel[0], layer.kernel[1]}));
      parts.push_back(part_of(name + suffix + ".bias", {layer.channels}));
    };
    add("");
    if (layer.then == Convolution::Then::ResidualBlocks) {
      std::ranges::for_each(std::array{".block.0.0", ".block.0.1", ".block.1.0", ".block.1.1"},
                            add);
    }
  }
  if (network.sees_pictures() && network.numbers() > 0) {
    parts.push_back(part_of(stack + ".numbers.weight", {features_of_numbers, network.numbers()}));
    parts.push_back(part_of(stack + ".numbers.bias", {features_of_numbers}));
  }
}

/// The initial norm of a row of weights. The factor sqrt(2) makes up for the variance that a ReLU
/// removes. A residual block adds variance instead.
double row_length_of(const Part& part, const Network& network) {
  const bool follows_pictures = !network.convolutions.empty() && !part.name.starts_with("lstm.");
  if (!follows_pictures || network.convolutions[0].then == Convolution::Then::ResidualBlocks) {
    return 1;
  }
  return std::numbers::sqrt2;
}

}  // namespace

std::size_t Part::size() const {
  return static_cast<std::size_t>(
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
}

ImageShape Convolution::output_for(const ImageShape& input) const {
  const auto side = [&](std::size_t length, std::size_t axis) -> std::size_t {
    const std::size_t reach = is_padded ? 1 : kernel.at(axis);
    const std::size_t places = length < reach ? 0 : (length - reach) / stride.at(axis) + 1;
    return then == Then::Activate ? places : (places + (then == Then::ResidualBlocks ? 1 : 0)) / 2;
  };
  return {side(input.height, 0), side(input.width, 1), channels};
}

std::size_t Network::action_reals() const {
  return is_continuous(head) ? outputs / 2
                             : static_cast<std::size_t>(std::ranges::count(choice_counts, 0));
}

ImageShape Network::convolved() const {
  ImageShape shape = frames.stacked();
  for (const Convolution& layer : convolutions) {
    shape = layer.output_for(shape);
  }
  return shape;
}

std::size_t outputs_for(const ActionSpace& actions) {
  if (actions.choice_counts.empty()) {
    return actions.is_discrete() ? static_cast<std::size_t>(actions.choices) : 2 * actions.size();
  }
  std::size_t outputs = 0;
  for (const int count : actions.choice_counts) {
    outputs += count > 0 ? static_cast<std::size_t>(count) : 2;
  }
  return outputs;
}

std::vector<Part> built_in_layout(const Network& network) {
  std::vector<Part> parts;
  const auto add_layer = [&](const std::string& name, std::size_t inputs, std::size_t outputs) {
    parts.push_back(part_of(name + ".weight", {outputs, inputs}));
    parts.push_back(part_of(name + ".bias", {outputs}));
  };
  const auto add_stack = [&](const std::string& name, std::size_t inputs,
                             const std::vector<std::size_t>& widths) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      add_layer(fmt::format("{}.{}", name, i), inputs, widths[i]);
      inputs = widths[i];
    }
    return inputs;
  };
  add_convolutions("conv", network, parts);
  std::size_t features = add_stack("shared", features_in(network), network.shared);
  if (network.has_prelu) {
    parts.push_back(part_of("prelu.weight", {1}));
  }
  if (const std::size_t cells = network.lstm_cells; cells > 0) {
    add_layer("lstm.input", std::exchange(features, cells), 4 * cells);
    parts.push_back(part_of("lstm.hidden.weight", {4 * cells, cells}));
  }
  const std::size_t first_noisy = parts.size();
  add_layer("policy_head", add_stack("policy", features, network.policy), network.head_outputs());
  if (network.has_value_convolutions) {
    add_convolutions("value_conv", network, parts);
  }
  if (network.has_value) {
    add_layer("value_head", add_stack("value", features, network.value), network.atoms.count);
  }
  if (network.has_free_log_std) {
    parts.push_back(part_of("log_std", {network.action_reals()}));
  }
  for (std::size_t i = first_noisy, end = parts.size(); network.is_noisy && i < end; ++i) {
    parts.push_back({.name = std::string(sigma_prefix) + parts[i].name, .shape = parts[i].shape});
  }
  return parts;
}

void check_size(const Network& network) {
  constexpr std::size_t most_weights = 500'000'000;
  std::size_t weights = 0;
  for (const Part& part : built_in_layout(network)) {
    weights += part.size();
  }
  if (weights > most_weights && network.custom_model.empty()) {
    throw InputError(
        fmt::format("the config's network has {} weights; the limit is {}", weights, most_weights));
  }
}

std::vector<float> initial_weights(const Network& network, const Initialisation& how,
                                   Random random) {
  std::vector<float> weights;
  float sigma = 0;
  for (const Part& part : built_in_layout(network)) {
    weights.resize(weights.size() + part.size(),
                   part.name == "log_std" ? static_cast<float>(how.log_std) : 0);
    const std::span<float> matrix = std::span(weights).last(part.size());
    if (part.name.starts_with(sigma_prefix)) {
      // A bias follows its weight, and has the same.
      if (part.shape.size() == 2) {
        sigma = static_cast<float>(how.sigma / std::sqrt(part.shape[1]));
      }
      std::ranges::fill(matrix, sigma);
      continue;
    }
    if (part.name == "prelu.weight") {
      matrix[0] = 0.001F;
    } else if (part.name == "lstm.input.bias") {
      // The forget gates start open.
      std::ranges::fill(matrix.subspan(network.lstm_cells, network.lstm_cells), 1.0F);
    }
    if (part.shape.size() < 2) {
      continue;
    }
    const std::size_t columns = part.size() / static_cast<std::size_t>(part.shape[0]);
    if (part.name == "policy_head.weight") {
      draw_rows_of_length(how.policy_gain, columns, matrix, random);
    } else if (part.name == "value_head.weight") {
      draw_rows_of_length(how.value_gain, columns, matrix, random);
    } else if (how.is_glorot && part.shape.size() == 2) {
      draw_glorot(part, matrix, random);
    } else {
      draw_rows_of_length(row_length_of(part, network), columns, matrix, random);
    }
  }
  return weights;
}

}  // namespace rung::rl::detail
