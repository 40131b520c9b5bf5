#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "dataset.hpp"
#include "network.hpp"
#include "rung/trainable.hpp"

namespace fashion {

/// Trains a network for one epoch a step, and reports `train_loss` and `val_accuracy`.
class Mlp : public rung::Trainable {
 public:
  /// The data is loaded once and shared by all trials.
  explicit Mlp(std::shared_ptr<const TuningData> data);

  void setup(const rung::Config& config) override;
  rung::Result step() override;
  void save(const std::filesystem::path& dir) override;
  void restore(const std::filesystem::path& dir) override;

 private:
  std::shared_ptr<const TuningData> data_;
  std::unique_ptr<Network> network_;
  double learning_rate_ = 0;
  float weight_decay_ = 0;
  std::size_t batch_size_ = 0;
  double epochs_ = 0;
};

/// The network in a checkpoint of a trial with this config.
Network load_network(const rung::Config& config, const std::filesystem::path& checkpoint);

}  // namespace fashion
