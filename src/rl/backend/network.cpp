#include "rl/backend/network.hpp"

#include <cmath>
#include <functional>
#include <numeric>
#include <span>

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

}  // namespace

std::size_t Part::size() const {
  return static_cast<std::size_t>(
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
}

std::vector<Part> dense_layout(const Network& network) {
  std::vector<Part> parts;
  const auto add_layer = [&](const std::string& name, std::size_t inputs, std::size_t outputs) {
    const auto rows = static_cast<std::int64_t>(outputs);
    parts.push_back({.name = name + ".weight", .shape = {rows, static_cast<std::int64_t>(inputs)}});
    parts.push_back({.name = name + ".bias", .shape = {rows}});
  };
  const auto add_stack = [&](const std::string& name, std::size_t inputs,
                             const std::vector<std::size_t>& widths) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      add_layer(name + '.' + std::to_string(i), inputs, widths[i]);
      inputs = widths[i];
    }
    return inputs;
  };
  const std::size_t features = add_stack("shared", network.inputs, network.shared);
  add_layer("policy_head", add_stack("policy", features, network.policy), network.head_outputs());
  if (network.has_value) {
    add_layer("value_head", add_stack("value", features, network.value), 1);
  }
  if (network.has_free_log_std) {
    parts.push_back({.name = "log_std", .shape = {static_cast<std::int64_t>(network.outputs / 2)}});
  }
  return parts;
}

std::vector<float> initial_weights(const Network& network, const Initialisation& how,
                                   Random random) {
  std::vector<float> weights;
  for (const Part& part : dense_layout(network)) {
    weights.resize(weights.size() + part.size(),
                   part.name == "log_std" ? static_cast<float>(how.log_std) : 0);
    if (part.shape.size() != 2) {
      continue;
    }
    const std::span<float> matrix = std::span(weights).last(part.size());
    const auto columns = static_cast<std::size_t>(part.shape[1]);
    if (part.name == "policy_head.weight") {
      draw_rows_of_length(how.policy_gain, columns, matrix, random);
    } else if (part.name == "value_head.weight") {
      draw_rows_of_length(how.value_gain, columns, matrix, random);
    } else if (how.is_glorot) {
      draw_glorot(part, matrix, random);
    } else {
      draw_rows_of_length(1, columns, matrix, random);
    }
  }
  return weights;
}

}  // namespace rung::rl::detail
