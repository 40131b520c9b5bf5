#include "mlp.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "rung/random.hpp"

namespace fashion {
namespace {

constexpr const char* network_file = "network.bin";

Network make_network(const rung::Config& config, std::uint64_t seed) {
  return {config.get<int>("width"), config.get<int>("depth"), seed};
}

std::vector<std::size_t> shuffled(std::size_t count, std::uint64_t seed) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), std::size_t{0});
  rung::Random random(seed);
  for (std::size_t left = count; left > 1; --left) {
    std::swap(order[left - 1], order[random.below(left)]);
  }
  return order;
}

}  // namespace

Mlp::Mlp(std::shared_ptr<const TuningData> data) : data_(std::move(data)) {}

void Mlp::setup(const rung::Config& config) {
  network_ = std::make_unique<Network>(make_network(config, trial().seed()));
  learning_rate_ = config.get<double>("lr");
  weight_decay_ = config.get<float>("weight_decay");
  batch_size_ = config.get<std::size_t>("batch_size");
  epochs_ = config.get<double>("epochs");
}

rung::Result Mlp::step() {
  // The order and the rate follow from the epoch's number, so a checkpoint needs only the network.
  const auto epoch = static_cast<std::uint64_t>(trial().iteration());
  const std::vector<std::size_t> order =
      shuffled(data_->train.size(), rung::derive_seed(trial().seed(), epoch));
  const double cosine = std::cos(std::numbers::pi * static_cast<double>(epoch) / epochs_);
  const auto rate = static_cast<float>(learning_rate_ * (1 + cosine) / 2);

  double loss = 0;
  for (std::size_t first = 0; first < order.size(); first += batch_size_) {
    const auto batch = std::span(order).subspan(first, std::min(batch_size_, order.size() - first));
    loss += network_->train(data_->train, batch, rate, weight_decay_);
  }
  return {{"train_loss", loss / static_cast<double>(order.size())},
          {"val_accuracy", network_->accuracy(data_->validation)}};
}

void Mlp::save(const std::filesystem::path& dir) { network_->save(dir / network_file); }

void Mlp::restore(const std::filesystem::path& dir) { network_->load(dir / network_file); }

Network load_network(const rung::Config& config, const std::filesystem::path& checkpoint) {
  Network network = make_network(config, 0);
  network.load(checkpoint / network_file);
  return network;
}

}  // namespace fashion
