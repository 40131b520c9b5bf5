#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "rl/base/snapshot.hpp"
#include "rl/sampling/rollout.hpp"
#include "rl/training/frame_store.hpp"

namespace rung::rl::detail {

/// A row for each transition that was drawn.
struct Transitions {
  std::vector<float> observations, actions, next_observations;
  /// The discounted sum over up to n steps, and what the value after them is to be multiplied by.
  std::vector<float> rewards, discounts;
  /// Importance weights, which undo the bias of the priorities.
  std::vector<float> weights;
  std::vector<std::size_t> places;
  /// Pictures, which the observations leave out.
  std::vector<std::uint8_t> frames, next_frames;
};

/// The latest transitions, drawn in proportion to priority^alpha (Schaul et al. 2016). Alpha 0
/// makes it uniform.
class ReplayBuffer {
 public:
  /// For the observations and actions of that network.
  ReplayBuffer(std::size_t capacity, const Network& network, double alpha);

  std::size_t frames_held() const { return frames_.size(); }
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
  /// Writes the `index`th of these observations as a row's own (`side` 0) or its next (1).
  void put(std::span<const float> observations, std::span<const std::uint8_t> frames,
           std::size_t index, std::size_t side, std::span<float> row);
  void fetch_frames(std::span<const float> numbers, std::vector<std::uint8_t>& frames) const;
  std::span<float> frame_numbers_in(std::span<float> rows, std::size_t place) const;
  std::size_t place_at(double mass) const;

  std::size_t capacity_;
  std::size_t observation_size_;
  std::size_t history_;
  std::size_t action_size_;
  /// A row is the observation and the next one, the numbers of their frames in `frames_`, the
  /// action, the reward and the discount.
  std::size_t row_size_;
  double alpha_;
  /// 0 without pictures.
  std::size_t frame_size_;
  FrameStore frames_;
  std::vector<float> rows_;
  std::vector<float> priorities_;
  std::size_t next_ = 0;
  float highest_priority_ = 1;
  /// A binary tree from index 1, whose leaves start at `capacity_`. Empty if draws are uniform.
  std::vector<Node> tree_;
};

}  // namespace rung::rl::detail
