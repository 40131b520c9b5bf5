#include "rl/training/communicator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace rung::rl::detail {
namespace {

void pool_episodes(Communicator& communicator, std::int64_t own, EpisodeLog& log) {
  // A row for each rank: its number of new episodes, then the reward and the length of each.
  const std::size_t width = 1 + 2 * log.window();
  const auto listed = [&](std::int64_t count) {
    return std::min(static_cast<std::size_t>(count), log.window());
  };
  std::vector<double> table(communicator.size() * width);
  double* cell = &table[communicator.rank() * width];
  *cell++ = static_cast<double>(own);
  for (std::size_t age = listed(own); age-- > 0;) {
    *cell++ = log.latest(age).reward;
    *cell++ = static_cast<double>(log.latest(age).length);
  }
  communicator.sum(table);
  for (std::size_t rank = 0; rank < communicator.size(); ++rank) {
    const double* const row = &table[rank * width];
    const auto count = rank == communicator.rank() ? 0 : static_cast<std::int64_t>(row[0]);
    for (std::size_t i = 0; i < listed(count); ++i) {
      log.add(
          Episode{.length = static_cast<std::int64_t>(row[2 + 2 * i]), .reward = row[1 + 2 * i]});
    }
    log.count_unlisted(count - static_cast<std::int64_t>(listed(count)));
  }
}

}  // namespace

double Communicator::sum_of(double number) {
  sum(std::span(&number, 1));
  return number;
}

void Communicator::average_gradients(Learner& learner, double share) {
  learner.change_gradients([&](std::span<float> gradients) {
    for (float& gradient : gradients) {
      gradient *= static_cast<float>(share);
    }
    sum(gradients);
  });
}

void Communicator::standardise(std::span<float> numbers) {
  std::array<double, 3> sums{static_cast<double>(numbers.size())};
  for (const double number : numbers) {
    sums[1] += number;
    sums[2] += number * number;
  }
  sum(sums);
  const double mean = sums[1] / sums[0];
  const double scale = 1 / std::sqrt(std::max(sums[2] / sums[0] - mean * mean, 1e-8));
  for (float& number : numbers) {
    number = static_cast<float>((number - mean) * scale);
  }
}

void Communicator::broadcast_weights(Learner& learner) {
  std::vector<float> weights = learner.weights();
  if (rank() != 0) {
    std::ranges::fill(weights, 0.0F);
  }
  sum(weights);
  learner.set_weights(weights);
}

void pool_experience(Communicator& communicator, const SyncedCounts& before,
                     Experience& experience) {
  const Moments::Sum sum = [&](std::span<double> numbers) { communicator.sum(numbers); };
  experience.observations.pool(sum);
  experience.rewards.pool(sum);
  experience.steps =
      before.steps +
      std::llround(communicator.sum_of(static_cast<double>(experience.steps - before.steps)));
  pool_episodes(communicator, experience.episodes.episodes() - before.episodes,
                experience.episodes);
}

}  // namespace rung::rl::detail
