#include "network.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "rung/random.hpp"

namespace fashion {
namespace {

constexpr float beta1 = 0.9F;
constexpr float beta2 = 0.999F;
constexpr float epsilon = 1e-8F;

// These two keep dead units and sure predictions from sinking into denormal numbers, which many
// processors handle a hundred times slower.
constexpr float gradient_floor = 1e-15F;
constexpr float lowest_logit = -30;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Visits all that a later update depends on, as a pointer and a count.
void for_each_state(auto& layers, auto& updates, const auto& visit) {
  visit(&updates, std::size_t{1});
  for (auto& layer : layers) {
    for (auto* parameter : {&layer.weights, &layer.bias}) {
      for (auto* matrix : {&parameter->value, &parameter->mean, &parameter->mean_square}) {
        visit(matrix->data(), static_cast<std::size_t>(matrix->size()));
      }
    }
  }
}

}  // namespace

Network::Parameter::Parameter(Eigen::MatrixXf initial)
    : value(std::move(initial)),
      gradient(Eigen::MatrixXf::Zero(value.rows(), value.cols())),
      mean(gradient),
      mean_square(gradient) {}

void Network::Parameter::update(float step_size, float shrink) {
  const auto slope = gradient.array() + gradient_floor;
  mean.array() = beta1 * mean.array() + (1 - beta1) * slope;
  mean_square.array() = beta2 * mean_square.array() + (1 - beta2) * slope.square();
  value.array() =
      shrink * value.array() - step_size * mean.array() / (mean_square.array().sqrt() + epsilon);
}

Network::Network(int width, int depth, std::uint64_t seed) {
  rung::Random random(seed);
  Eigen::Index inputs = image_pixels;
  for (int layer = 0; layer <= depth; ++layer) {
    const Eigen::Index outputs = layer < depth ? width : Eigen::Index{num_classes};
    const double he_scale = std::sqrt(2 / static_cast<double>(inputs));
    Eigen::MatrixXf weights(outputs, inputs);
    for (float& weight : weights.reshaped()) {
      weight = static_cast<float>(he_scale * random.normal());
    }
    layers_.push_back({.weights = Parameter(std::move(weights)),
                       .bias = Parameter(Eigen::MatrixXf::Zero(outputs, 1))});
    inputs = outputs;
  }
}

const Eigen::MatrixXf& Network::forward(const Images& images, std::span<const std::size_t> batch) {
  using Pixels = Eigen::Map<const Eigen::ArrayX<std::uint8_t>>;
  input_.resize(image_pixels, std::ssize(batch));
  for (Eigen::Index column = 0; const std::size_t image : batch) {
    const Pixels pixels(&images.pixels[image * image_pixels], image_pixels);
    // Roughly zero mean and unit variance.
    input_.col(column++) = (pixels.cast<float>() - 73) * (1 / 90.F);
  }
  const Eigen::MatrixXf* below = &input_;
  for (Layer& layer : layers_) {
    layer.output.noalias() = layer.weights.value * *below;
    layer.output.colwise() += layer.bias.value.col(0);
    if (&layer != &layers_.back()) {
      layer.output = layer.output.cwiseMax(0);
    }
    below = &layer.output;
  }
  return *below;
}

void Network::backward() {
  for (std::size_t index = layers_.size(); index-- > 0;) {
    Layer& layer = layers_[index];
    const Eigen::MatrixXf& input = index == 0 ? input_ : layers_[index - 1].output;
    layer.weights.gradient.noalias() = layer.output_gradient * input.transpose();
    layer.bias.gradient = layer.output_gradient.rowwise().sum();
    if (index > 0) {
      Eigen::MatrixXf& below = layers_[index - 1].output_gradient;
      below.noalias() = layer.weights.value.transpose() * layer.output_gradient;
      below.array() *= (input.array() > 0).cast<float>();
    }
  }
}

double Network::train(const Images& images, std::span<const std::size_t> batch, float learning_rate,
                      float weight_decay) {
  // The gradient of the cross-entropy at the logits is their softmax, less one at the true class.
  Eigen::MatrixXf& gradient = layers_.back().output_gradient;
  gradient = forward(images, batch);
  double loss = 0;
  for (Eigen::Index column = 0; const std::size_t image : batch) {
    auto scores = gradient.col(column++).array();
    scores = (scores - scores.maxCoeff()).max(lowest_logit).exp();
    scores /= scores.sum();
    loss -= static_cast<double>(std::log(scores(images.labels[image])));
    scores(images.labels[image]) -= 1;
  }
  gradient /= static_cast<float>(batch.size());
  backward();

  const auto age = static_cast<float>(++updates_);
  const float step_size =
      learning_rate * std::sqrt(1 - std::pow(beta2, age)) / (1 - std::pow(beta1, age));
  for (Layer& layer : layers_) {
    layer.weights.update(step_size, 1 - (learning_rate * weight_decay));
    layer.bias.update(step_size, 1);
  }
  return loss;
}

double Network::accuracy(const Images& images) {
  constexpr std::size_t batch_size = 256;
  std::vector<std::size_t> batch;
  std::size_t correct = 0;
  for (std::size_t first = 0; first < images.size(); first += batch_size) {
    batch.resize(std::min(batch_size, images.size() - first));
    std::iota(batch.begin(), batch.end(), first);
    const Eigen::MatrixXf& logits = forward(images, batch);
    for (Eigen::Index column = 0; const std::size_t image : batch) {
      Eigen::Index guess = 0;
      logits.col(column++).maxCoeff(&guess);
      correct += std::cmp_equal(guess, images.labels[image]) ? 1U : 0U;
    }
  }
  return static_cast<double>(correct) / static_cast<double>(images.size());
}

void Network::save(const std::filesystem::path& file) const {
  const File out(std::fopen(file.c_str(), "wb"), &std::fclose);
  bool written = out != nullptr;
  for_each_state(layers_, updates_, [&](const auto* data, std::size_t count) {
    written = written && std::fwrite(data, sizeof(*data), count, out.get()) == count;
  });
  if (!written || std::fflush(out.get()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
  }
}

void Network::load(const std::filesystem::path& file) {
  const File in(std::fopen(file.c_str(), "rb"), &std::fclose);
  if (!in) {
    throw std::system_error(errno, std::generic_category(), "cannot open " + file.string());
  }
  bool complete = true;
  for_each_state(layers_, updates_, [&](auto* data, std::size_t count) {
    complete = complete && std::fread(data, sizeof(*data), count, in.get()) == count;
  });
  if (!complete || std::fgetc(in.get()) != EOF) {
    throw std::runtime_error(file.string() + " does not hold a network of this shape");
  }
}

}  // namespace fashion
