#include "rl/sampling/filters.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rl/base/snapshot.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

Affine identity(std::size_t size, float clip = no_limit) {
  return {.scale = std::vector(size, 1.0F),
          .shift = std::vector(size, 0.0F),
          .low = std::vector(size, -clip),
          .high = std::vector(size, clip)};
}

}  // namespace

bool is_bounded(const Box& space, std::size_t i) {
  return space.low[i] > -1e30F && space.high[i] < 1e30F;
}

void transform(const Affine& affine, std::span<const float> from, std::span<float> to) {
  const std::size_t size = affine.scale.size();
  for (std::size_t row = 0; row < from.size(); row += size) {
    for (std::size_t i = 0; i < size; ++i) {
      const float moved = from[row + i] * affine.scale[i] + affine.shift[i];
      to[row + i] = std::min(std::max(moved, affine.low[i]), affine.high[i]);
    }
  }
}

Affine action_affine(const ActionSpace& space, const FilterSettings& settings) {
  Affine affine = identity(space.size());
  if (space.is_discrete()) {
    return affine;
  }
  const Box& range = space.range;
  if (settings.scales_actions || settings.clips_actions) {
    affine.low = range.low;
    affine.high = range.high;
  }
  for (std::size_t i = 0; settings.scales_actions && i < range.size(); ++i) {
    if (is_bounded(range, i) && (space.choice_counts.empty() || space.choice_counts[i] == 0)) {
      affine.scale[i] = (range.high[i] - range.low[i]) / 2;
      affine.shift[i] = (range.high[i] + range.low[i]) / 2;
    }
  }
  return affine;
}

void Moments::add(std::span<const float> rows) {
  for (std::size_t row = 0; row < rows.size(); row += means_.size()) {
    const double share = 1 / ++count_;
    for (std::size_t i = 0; i < means_.size(); ++i) {
      const double offset = rows[row + i] - means_[i];
      means_[i] += offset * share;
      squares_[i] += offset * (rows[row + i] - means_[i]);
    }
  }
}

double Moments::scale(std::size_t column) const {
  const double deviation = std::sqrt(squares_[column] / std::max(count_ - 1, 1.0));
  // A smaller spread is the rounding of floats, which must not be blown up.
  return deviation > 1e-6 * std::abs(means_[column]) + 1e-20 ? 1 / deviation : 1;
}

void Moments::mark_as_pooled() {
  pooled_ = {count_};
  pooled_.insert(pooled_.end(), means_.begin(), means_.end());
  pooled_.insert(pooled_.end(), squares_.begin(), squares_.end());
}

void Moments::pool(const Sum& sum) {
  // Sums of offsets from the pooled means, and of their squares, can simply be added up.
  const std::size_t columns = means_.size();
  std::vector<double> added(pooled_.size());
  added[0] = count_ - pooled_[0];
  for (std::size_t i = 0; i < columns; ++i) {
    const double offset = means_[i] - pooled_[1 + i];
    added[1 + i] = count_ * offset;
    added[1 + columns + i] = squares_[i] + count_ * offset * offset - pooled_[1 + columns + i];
  }
  sum(added);
  count_ = pooled_[0] + added[0];
  for (std::size_t i = 0; i < columns && count_ > 0; ++i) {
    const double offset = added[1 + i] / count_;
    means_[i] = pooled_[1 + i] + offset;
    squares_[i] =
        std::max(pooled_[1 + columns + i] + added[1 + columns + i] - count_ * offset * offset, 0.0);
  }
  mark_as_pooled();
}

Value Moments::save() const {
  return {{"count", count_}, {"means", means_}, {"squares", squares_}};
}

void Moments::restore(const Value& metadata) {
  const std::size_t columns = means_.size();
  count_ = required_field<double>(metadata, "count");
  means_ = required_field<std::vector<double>>(metadata, "means");
  squares_ = required_field<std::vector<double>>(metadata, "squares");
  if (means_.size() != columns || squares_.size() != columns) {
    throw InputError("the saved normaliser is of another size");
  }
  mark_as_pooled();
}

ObservationFilter::ObservationFilter(const Box& space, const FilterSettings& settings)
    : learns_(settings.standardises),
      moments_(learns_ ? space.size() : 0),
      affine_(identity(space.size(), learns_ ? settings.observation_clip : no_limit)) {
  // Standardising would undo it.
  for (std::size_t i = 0; settings.normalises_ranges && !learns_ && i < space.size(); ++i) {
    if (is_bounded(space, i) && space.high[i] > space.low[i]) {
      affine_.scale[i] = 2 / (space.high[i] - space.low[i]);
      affine_.shift[i] = -1 - space.low[i] * affine_.scale[i];
    }
  }
}

ObservationFilter::ObservationFilter(Affine affine) : moments_(0), affine_(std::move(affine)) {}

void ObservationFilter::follow_moments() {
  for (std::size_t i = 0; i < affine_.scale.size(); ++i) {
    const double scale = moments_.scale(i);
    affine_.scale[i] = static_cast<float>(scale);
    affine_.shift[i] = static_cast<float>(-moments_.mean(i) * scale);
  }
}

void ObservationFilter::take(std::span<const float> raw, std::span<float> filtered) {
  if (learns_) {
    moments_.add(raw);
    follow_moments();
  }
  transform(affine_, raw, filtered);
}

void ObservationFilter::pool(const Moments::Sum& sum) {
  if (learns_) {
    moments_.pool(sum);
    follow_moments();
  }
}

void ObservationFilter::restore(const Value& metadata) {
  if (learns_ && required_field<double>(metadata, "count") > 0) {
    moments_.restore(metadata);
    follow_moments();
  }
}

bool ObservationFilter::adopt(const Affine& earlier, double rows) {
  // Only standardising clips.
  if (!learns_ || earlier.high.empty() || earlier.high.front() == no_limit) {
    return false;
  }
  const double count = std::max(rows, 2.0);
  std::vector<double> means;
  std::vector<double> squares;
  for (std::size_t i = 0; i < earlier.scale.size(); ++i) {
    const double deviation = 1.0 / earlier.scale[i];
    means.push_back(-earlier.shift[i] * deviation);
    squares.push_back(deviation * deviation * (count - 1));
  }
  restore({{"count", count}, {"means", means}, {"squares", squares}});
  return true;
}

float RewardFilter::take(double reward, double& discounted_sum) {
  if (settings_.keeps_only_sign == true && reward != 0) {
    reward = std::copysign(1.0, reward);
  }
  has_clipped_ = has_clipped_ || std::abs(reward) > settings_.reward_clip;
  reward = std::clamp(reward, -settings_.reward_clip, settings_.reward_clip);
  if (settings_.reward_scale == RewardScale::None) {
    return static_cast<float>(reward);
  }
  discounted_sum = gamma_ * discounted_sum + reward;
  const auto sample =
      static_cast<float>(settings_.reward_scale == RewardScale::Returns ? discounted_sum : reward);
  moments_.add({&sample, 1});
  return static_cast<float>(std::clamp(reward * moments_.scale(0), -10.0, 10.0));
}

Value RewardFilter::save() const {
  return {{"kind", static_cast<int>(settings_.reward_scale)}, {"moments", moments_.save()}};
}

void RewardFilter::restore(const Value& metadata) {
  if (required_field<int>(metadata, "kind") == static_cast<int>(settings_.reward_scale)) {
    moments_.restore(required_field(metadata, "moments"));
  }
}

}  // namespace rung::rl::detail
