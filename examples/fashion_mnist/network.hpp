#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "dataset.hpp"

namespace fashion {

/// A ReLU network with a softmax output, trained by Adam with decoupled weight decay.
class Network {
 public:
  /// `depth` hidden layers of `width` units.
  Network(int width, int depth, std::uint64_t seed);

  /// One update on the images at these positions. Returns their summed cross-entropy.
  double train(const Images& images, std::span<const std::size_t> batch, float learning_rate,
               float weight_decay);
  /// The share of the images that it labels correctly.
  double accuracy(const Images& images);

  /// The weights and the optimiser's state, bit for bit.
  void save(const std::filesystem::path& file) const;
  void load(const std::filesystem::path& file);

 private:
  /// What Adam learns, with its two running averages.
  struct Parameter {
    explicit Parameter(Eigen::MatrixXf initial);
    void update(float step_size, float shrink);

    Eigen::MatrixXf value;
    Eigen::MatrixXf gradient;
    Eigen::MatrixXf mean;
    Eigen::MatrixXf mean_square;
  };

  /// Activations and their gradients have a column for each image.
  struct Layer {
    Parameter weights;
    Parameter bias;
    Eigen::MatrixXf output = {};
    Eigen::MatrixXf output_gradient = {};
  };

  const Eigen::MatrixXf& forward(const Images& images, std::span<const std::size_t> batch);
  void backward();

  Eigen::MatrixXf input_;
  std::vector<Layer> layers_;
  std::int64_t updates_ = 0;
};

}  // namespace fashion
