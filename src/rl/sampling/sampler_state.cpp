// A sampler in a checkpoint. Between two calls no step is pending.

#include <algorithm>
#include <utility>

#include "rl/base/snapshot.hpp"
#include "rl/sampling/sampler.hpp"

namespace rung::rl::detail {

Value Sampler::save() const {
  Value::List copies;
  for (std::size_t index = 0; index < copies_.size(); ++index) {
    const Copy& copy = copies_[index];
    if (!copy.has_begun) {
      copies.emplace_back();
      continue;
    }
    copies.push_back({{"is_playing", copy.is_playing},
                      {"seed", serialize(Random(copy.seed))},
                      {"length", copy.episode.length},
                      {"reward", copy.episode.reward},
                      {"custom_metrics", serialize(copy.episode.custom_metrics)},
                      {"user_data", serialize(copy.episode.user_data)},
                      {"discounted_sum", copy.discounted_sum},
                      {"observation", copy.observation},
                      {"frames", serialize(copy.frames)},
                      {"lstm", copy.state},
                      {"state", copy.needs_replay ? Value() : environment_->save(index)},
                      {"history", copy.is_playing ? copy.history : std::vector<float>()},
                      {"raw_observation", copy.raw_observation}});
  }
  return {{"episode_seeds", serialize(episode_seeds_)},
          {"action_noise", serialize(action_noise_)},
          {"copies", Value::list(std::move(copies))}};
}

bool Sampler::restore(const Value& metadata) {
  episode_seeds_ = random_from(required_field(metadata, "episode_seeds"));
  action_noise_ = random_from(required_field(metadata, "action_noise"));
  const Value::List& saved = required_field(metadata, "copies").items();
  bool is_exact = true;
  for (std::size_t index = 0; index < std::min(saved.size(), copies_.size()); ++index) {
    if (!saved[index].is_null() && !restore_copy(index, saved[index])) {
      copies_[index].is_playing = is_exact = false;
    }
  }
  return is_exact;
}

bool Sampler::restore_copy(std::size_t index, const Value& metadata) {
  const Value& state = required_field(metadata, "state");
  Copy& copy = copies_[index];
  copy = {.episode = {.copy = spec_.first_copy + index,
                      .length = required_field<std::int64_t>(metadata, "length"),
                      .reward = required_field<double>(metadata, "reward"),
                      .custom_metrics = metrics_from(required_field(metadata, "custom_metrics")),
                      .user_data = metrics_from(required_field(metadata, "user_data"))},
          .has_begun = true,
          .is_playing = required_field<bool>(metadata, "is_playing"),
          .seed = random_from(required_field(metadata, "seed")).state(),
          .discounted_sum = required_field<double>(metadata, "discounted_sum"),
          .observation = required_field<std::vector<float>>(metadata, "observation"),
          .frames = bytes_from(required_field(metadata, "frames")),
          .state = required_field<std::vector<float>>(metadata, "lstm"),
          .needs_replay = state.is_null(),
          .history = required_field<std::vector<float>>(metadata, "history"),
          .raw_observation = required_field<std::vector<float>>(metadata, "raw_observation")};
  if (copy.observation.size() != observation_size_ || copy.frames.size() != spec_.frames.size() ||
      copy.state.size() != spec_.state_size) {
    throw InputError("a saved observation is of another size");
  }
  environment_->reset(index, copy.seed, {raw_observations_.data(), raw_size_});
  if (!copy.needs_replay) {
    environment_->restore(index, state);
    return true;
  }
  return !copy.is_playing || replay(index);
}

std::vector<CopyState> Sampler::copy_states() const {
  std::vector<CopyState> states(copies_.size());
  for (std::size_t index = 0; index < copies_.size(); ++index) {
    if (const Copy& copy = copies_[index]; copy.is_playing) {
      states[index] = {
          .is_playing = true,
          .length = copy.episode.length,
          .reward = copy.episode.reward,
          .discounted_sum = copy.discounted_sum,
          .state = required_field<std::vector<double>>(environment_->save(index), "state"),
          .observation = copy.observation};
    }
  }
  return states;
}

void Sampler::set_copy_states(std::span<const CopyState> states) {
  for (std::size_t index = 0; index < copies_.size(); ++index) {
    const CopyState& state = states[index];
    Copy& copy = copies_[index];
    copy = {.episode = {.copy = index, .length = state.length, .reward = state.reward},
            .has_begun = true,
            .is_playing = state.is_playing,
            .seed = derive_seed(spec_.seed, index),
            .discounted_sum = state.discounted_sum,
            .observation = state.observation};
    environment_->reset(index, copy.seed, {raw_observations_.data(), raw_size_});
    Value saved = environment_->save(index);
    saved.set("state", state.state);
    environment_->restore(index, saved);
  }
}

bool Sampler::replay(std::size_t index) {
  const Copy& copy = copies_[index];
  if (copy.history.size() != static_cast<std::size_t>(copy.episode.length) * action_size_) {
    return false;
  }
  const std::span observation(raw_observations_.data(), raw_size_);
  double reward = 0;
  for (std::size_t at = 0; at < copy.history.size(); at += action_size_) {
    Outcome outcome;
    environment_->step({&index, 1}, {&copy.history[at], action_size_}, observation, {&outcome, 1});
    if (outcome.terminated || outcome.truncated) {
      return false;
    }
    reward += outcome.reward;
  }
  std::vector<std::uint8_t> frames = copy.frames;
  stacker_.push(spec_.observations.picture_of(observation), frames);
  const std::size_t newest = spec_.frames.bytes_of_one();
  return reward == copy.episode.reward &&
         std::ranges::equal(spec_.observations.numbers_of(observation), copy.raw_observation) &&
         std::ranges::equal(std::span(frames).last(newest), std::span(copy.frames).last(newest));
}

}  // namespace rung::rl::detail
