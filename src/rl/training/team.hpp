#pragma once

#include <cstddef>
#include <span>

#include "rl/networks/learner.hpp"
#include "rl/sampling/experience.hpp"

namespace rung::rl::detail {

/// Processes that train one network together. All make the same calls in the same order, from one
/// thread at a time.
class Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  /// 0 is the chief.
  virtual std::size_t rank() const = 0;
  virtual std::size_t size() const = 0;
  /// Replaces each number by its sum over the team.
  virtual void sum(std::span<float> numbers) = 0;
  virtual void sum(std::span<double> numbers) = 0;

  double sum_of(double number);
  /// Makes the gradients those of the joined batch, of which this rank's is that `share`.
  void average_gradients(Learner& learner, double share);
  /// Over the joined numbers.
  void standardise(std::span<float> numbers);
  /// Machines that round differently would drift apart.
  void follow_chief(Learner& learner);
};

/// What one rank had when the team last agreed.
struct Agreed {
  explicit Agreed(const Experience& experience)
      : steps(experience.steps), episodes(experience.episodes.episodes()) {}

  std::int64_t steps;
  std::int64_t episodes;
};

/// Gives every rank the steps, the episodes and the normalisers' moments of all.
void pool_experience(Team& team, const Agreed& before, Experience& experience);

}  // namespace rung::rl::detail
