#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "rl/policy/snapshot.hpp"
#include "rl/sampling/rollout.hpp"

namespace rung::rl::detail {

/// A row for each transition that was drawn.
struct Transitions {
  std::vector<float> observations, actions, next_observations;
  /// The discounted sum over up to n steps, and what the value after them is to be multiplied by.
  std::vector<float> rewards, discounts;
  /// They undo the bias of the priorities.
  std::vector<float> weights;
  std::vector<std::size_t> places;
};

/// The latest transitions, drawn in proportion to priority^alpha (Schaul et al. 2016). Alpha 0
/// makes it uniform.
class ReplayBuffer {
 public:
  ReplayBuffer(std::size_t capacity, std::size_t observation_size, double alpha);

  std::size_t size() const { return priorities_.size(); }
  /// A transition spans `n_step` steps, or as many as its trajectory has left.
  void add(const Rollout& rollout, std::size_t n_step, double gamma);
  void draw(std::size_t count, double beta, Random& random, Transitions& drawn) const;
  void set_priority(std::size_t place, float priority);

  void save(Snapshot& saved) const;
  /// Under another capacity it keeps the newest.
  void restore(const Snapshot& saved);

 private:
  struct Node {
    double sum = 0;
    double least = std::numeric_limits<double>::infinity();
  };

  std::span<float> claim_row(float priority);
  std::size_t place_at(double mass) const;

  std::size_t capacity_;
  std::size_t observation_size_;
  /// A row is the observation, the next one, the action, the reward and the discount.
  std::size_t row_size_;
  double alpha_;
  std::vector<float> rows_;
  std::vector<float> priorities_;
  std::size_t next_ = 0;
  float highest_priority_ = 1;
  /// A binary tree from index 1, whose leaves start at `capacity_`. Empty if draws are uniform.
  std::vector<Node> tree_;
};

}  // namespace rung::rl::detail
