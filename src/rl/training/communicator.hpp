#pragma once

#include <cstddef>
#include <span>

#include "rl/networks/learner.hpp"
#include "rl/sampling/experience.hpp"

namespace rung::rl::detail {

/// Processes that train one network together. All make the same calls in the same order, from one
/// thread at a time.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  /// Rank 0 reports results and writes checkpoints.
  virtual std::size_t rank() const = 0;
  virtual std::size_t size() const = 0;
  /// Replaces each number by its sum over all ranks.
  virtual void sum(std::span<float> numbers) = 0;
  virtual void sum(std::span<double> numbers) = 0;

  double sum_of(double number);
  /// Makes the gradients those of the joined batch, of which this rank's is that `share`.
  void average_gradients(Learner& learner, double share);
  /// Standardises with the mean and the deviation of all ranks' numbers.
  void standardise(std::span<float> numbers);
  /// Copies rank 0's weights to all ranks, which would drift apart on machines that round
  /// differently.
  void broadcast_weights(Learner& learner);
};

/// One rank's counts after the last `pool_experience`.
struct SyncedCounts {
  explicit SyncedCounts(const Experience& experience)
      : steps(experience.steps), episodes(experience.episodes.episodes()) {}

  std::int64_t steps;
  std::int64_t episodes;
};

/// Gives every rank the steps, the episodes and the normalisers' moments of all.
void pool_experience(Communicator& communicator, const SyncedCounts& before,
                     Experience& experience);

}  // namespace rung::rl::detail
