#include "rl/training/replay_buffer.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace rung::rl::detail {

ReplayBuffer::ReplayBuffer(std::size_t capacity, const Network& network, double alpha)
    : capacity_(capacity),
      observation_size_(network.numbers()),
      history_(network.frames.history),
      action_size_(std::max<std::size_t>(network.action_reals(), 1)),
      row_size_(2 * (observation_size_ + history_) + action_size_ + 2),
      alpha_(alpha),
      frame_size_(network.frames.bytes_of_one()),
      tree_(alpha > 0 ? 2 * capacity : 0) {}

std::span<float> ReplayBuffer::frame_numbers_in(std::span<float> rows, std::size_t place) const {
  return rows.subspan(place * row_size_ + 2 * observation_size_, 2 * history_);
}

void ReplayBuffer::put(std::span<const float> observations, std::span<const std::uint8_t> frames,
                       std::size_t index, std::size_t side, std::span<float> row) {
  std::ranges::copy(observations.subspan(index * observation_size_, observation_size_),
                    &row[side * observation_size_]);
  for (std::size_t frame = index * history_;
       float& number : frame_numbers_in(row, 0).subspan(side * history_, history_)) {
    number = static_cast<float>(frames_.hold(frames.subspan(frame++ * frame_size_, frame_size_)));
  }
}

void ReplayBuffer::fetch_frames(std::span<const float> numbers,
                                std::vector<std::uint8_t>& frames) const {
  for (const float number : numbers) {
    const std::span<const std::uint8_t> frame = frames_.at(static_cast<std::size_t>(number));
    frames.insert(frames.end(), frame.begin(), frame.end());
  }
}

std::span<float> ReplayBuffer::claim_row(float priority) {
  const std::size_t place = next_;
  next_ = (next_ + 1) % capacity_;
  if (place == size()) {
    priorities_.emplace_back();
    rows_.resize(rows_.size() + row_size_);
  } else {
    for (const float number : frame_numbers_in(rows_, place)) {
      frames_.release(static_cast<std::size_t>(number));
    }
  }
  set_priority(place, priority);
  return std::span(rows_).subspan(place * row_size_, row_size_);
}

void ReplayBuffer::add(const Rollout& rollout, std::size_t n_step, double gamma) {
  for (std::size_t trajectory = 0; trajectory < rollout.ends.size(); ++trajectory) {
    const std::size_t end = rollout.ends[trajectory];
    for (std::size_t first = rollout.begin_of(trajectory); first < end; ++first) {
      const std::size_t after = std::min(first + n_step, end);
      double reward = 0;
      double discount = 1;
      for (std::size_t step = first; step < after; ++step) {
        reward += discount * rollout.rewards[step];
        discount *= gamma;
      }
      const std::span<float> row = claim_row(highest_priority_);
      put(rollout.observations, rollout.frames, first, 0, row);
      after < end ? put(rollout.observations, rollout.frames, after, 1, row)
                  : put(rollout.next_observations, rollout.next_frames, trajectory, 1, row);
      float* const out = std::copy_n(&rollout.actions[first * action_size_], action_size_,
                                     row.last(action_size_ + 2).data());
      out[0] = static_cast<float>(reward);
      out[1] = after == end && rollout.is_terminal[trajectory] ? 0 : static_cast<float>(discount);
    }
  }
}

void ReplayBuffer::set_priority(std::size_t place, float priority) {
  priorities_[place] = priority;
  highest_priority_ = std::max(highest_priority_, priority);
  if (tree_.empty()) {
    return;
  }
  // Each sum is worked out anew, so the tree depends on the priorities and not on their history.
  std::size_t node = capacity_ + place;
  const double mass = std::pow(priority, alpha_);
  tree_[node] = {.sum = mass, .least = mass};
  while ((node /= 2) > 0) {
    const Node& left = tree_[2 * node];
    const Node& right = tree_[2 * node + 1];
    tree_[node] = {.sum = left.sum + right.sum, .least = std::min(left.least, right.least)};
  }
}

std::size_t ReplayBuffer::place_at(double mass) const {
  std::size_t node = 1;
  while (node < capacity_) {
    node *= 2;
    // Rounding must not lead into a part that is still empty.
    if (mass >= tree_[node].sum && tree_[node + 1].sum > 0) {
      mass -= tree_[node++].sum;
    }
  }
  return node - capacity_;
}

void ReplayBuffer::draw(std::size_t count, double beta, Random& random, Transitions& drawn) const {
  drawn.observations.resize(count * observation_size_);
  drawn.next_observations.resize(count * observation_size_);
  drawn.frames.clear();
  drawn.next_frames.clear();
  drawn.places.resize(count);
  drawn.actions.resize(count * action_size_);
  for (auto* column : {&drawn.rewards, &drawn.discounts, &drawn.weights}) {
    column->assign(count, 1);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t place =
        tree_.empty() ? random.below(size()) : place_at(random.uniform() * tree_[1].sum);
    if (!tree_.empty()) {
      drawn.weights[i] =
          static_cast<float>(std::pow(tree_[1].least / tree_[capacity_ + place].sum, beta));
    }
    const float* const row = &rows_[place * row_size_];
    std::copy_n(row, observation_size_, drawn.observations.data() + i * observation_size_);
    std::copy_n(row + observation_size_, observation_size_,
                drawn.next_observations.data() + i * observation_size_);
    const float* const frame_numbers = row + 2 * observation_size_;
    fetch_frames({frame_numbers, history_}, drawn.frames);
    fetch_frames({frame_numbers + history_, history_}, drawn.next_frames);
    drawn.places[i] = place;
    std::copy_n(frame_numbers + 2 * history_, action_size_, &drawn.actions[i * action_size_]);
    drawn.rewards[i] = row[row_size_ - 2];
    drawn.discounts[i] = row[row_size_ - 1];
  }
}

void ReplayBuffer::save(Snapshot& saved) const {
  saved.metadata.set(
      "replay",
      {{"capacity", capacity_}, {"next", next_}, {"highest_priority", highest_priority_}});
  saved.put("replay.rows", rows_);
  saved.put("replay.priorities", priorities_);
  if (frame_size_ == 0) {
    return;
  }
  // Numbered anew in the order of the rows, which leaves no gaps.
  std::unordered_map<float, float> renumbered;
  Tensor& frames = saved.tensors["replay.frames"];
  frames.shape = {static_cast<std::int64_t>(frames_.size()),
                  static_cast<std::int64_t>(frame_size_)};
  frames.bytes.reserve(frames_.size() * frame_size_);
  const std::span<float> rows = saved.tensors["replay.rows"].numbers;
  for (std::size_t place = 0; place < size(); ++place) {
    for (float& number : frame_numbers_in(rows, place)) {
      const auto [entry, is_new] =
          renumbered.try_emplace(number, static_cast<float>(renumbered.size()));
      if (is_new) {
        const std::span<const std::uint8_t> frame = frames_.at(static_cast<std::size_t>(number));
        frames.bytes.insert(frames.bytes.end(), frame.begin(), frame.end());
      }
      number = entry->second;
    }
  }
}

void ReplayBuffer::restore(const Snapshot& saved) {
  const std::vector<float>& priorities = saved.numbers("replay.priorities");
  const std::size_t count = priorities.size();
  const std::vector<float>& rows = saved.numbers("replay.rows", count * row_size_);
  const auto oldest = required_field<std::size_t>(saved.metadata, "replay/next");
  // Under the same capacity every row keeps its place, and so the draws stay the same.
  const bool is_same = required_field<std::size_t>(saved.metadata, "replay/capacity") == capacity_;
  const auto found = saved.tensors.find("replay.frames");
  const auto frames =
      found != saved.tensors.end() ? found->second.bytes : std::span<const std::uint8_t>();
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t from = is_same ? i : (oldest + i) % count;
    const std::span<float> row = claim_row(priorities[from]);
    std::copy_n(&rows[from * row_size_], row_size_, row.data());
    for (float& number : frame_numbers_in(row, 0)) {
      if (!(number >= 0 && (number + 1.0) * static_cast<double>(frame_size_) <=
                               static_cast<double>(frames.size()))) {
        throw InputError("the saved replay buffer lacks a frame");
      }
      number = static_cast<float>(frames_.hold(
          frames.subspan(static_cast<std::size_t>(number) * frame_size_, frame_size_)));
    }
  }
  if (is_same && count == capacity_ && oldest < count) {
    next_ = oldest;
  }
  highest_priority_ = required_field<float>(saved.metadata, "replay/highest_priority");
}

}  // namespace rung::rl::detail
