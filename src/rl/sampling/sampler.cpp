#include "rl/sampling/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "rl/sampling/recorder.hpp"

namespace rung::rl::detail {
namespace {

/// An episode that never ends would fill the memory, or hang an evaluation.
constexpr std::int64_t longest_awaited_episode = 1'000'000;
constexpr std::int64_t longest_replayed_episode = 100'000;

template <class T>
std::span<T> row_of(std::vector<T>& rows, std::size_t row, std::size_t size) {
  return {rows.data() + row * size, size};
}

/// Fills with NaN, so that numbers that an environment fails to write are detected.
std::span<float> blanked(std::span<float> observations) {
  std::ranges::fill(observations, std::numeric_limits<float>::quiet_NaN());
  return observations;
}

template <class T, class Numbers>
void append(std::vector<T>& to, const Numbers& numbers) {
  to.insert(to.end(), numbers.begin(), numbers.end());
}

}  // namespace

Sampler::Sampler(SamplerSpec spec, std::shared_ptr<VectorEnvironment> environment,
                 Experience& experience)
    : spec_(std::move(spec)),
      environment_(std::move(environment)),
      experience_(experience),
      stacker_(spec_.observations.picture(), spec_.frames),
      observation_size_(experience.observations.affine().scale.size()),
      raw_size_(spec_.observations.size()),
      output_size_(spec_.policy.outputs()),
      action_size_(spec_.actions.scale.size()),
      episode_seeds_(derive_seed(spec_.seed, "episodes")),
      action_noise_(derive_seed(spec_.seed, "actions")),
      copies_(spec_.copies, {.observation = std::vector<float>(observation_size_),
                             .frames = std::vector<std::uint8_t>(spec_.frames.size()),
                             .state = std::vector<float>(spec_.state_size)}),
      observations_(spec_.copies * observation_size_),
      raw_observations_(spec_.copies * raw_size_),
      outputs_(spec_.copies * output_size_),
      values_(spec_.copies),
      log_probs_(spec_.copies),
      actions_(spec_.copies * action_size_),
      scaled_actions_(actions_.size()),
      states_(spec_.copies * spec_.state_size),
      frames_(spec_.copies * spec_.frames.size()),
      outcomes_(spec_.copies) {}

void Sampler::take_steps(std::size_t steps, Inference& network, const Exploration& exploration,
                         Rollout& rollout) {
  for (std::size_t step = 0; step < steps; ++step) {
    playing_.clear();
    for (std::size_t index = 0; index < copies_.size(); ++index) {
      if (!copies_[index].is_playing) {
        begin_episode(index);
      }
      playing_.push_back(index);
    }
    advance(network, exploration, rollout);
  }
  for (Copy& copy : copies_) {
    end_trajectory(copy, false, rollout);
  }
}

void Sampler::play_episodes(Quota quota, Inference& network, const Exploration& exploration,
                            Rollout& rollout) {
  while (true) {
    playing_.clear();
    for (std::size_t index = 0; index < copies_.size(); ++index) {
      const Copy& copy = copies_[index];
      if (!copy.is_playing && (quota.steps > 0 || quota.episodes > 0)) {
        begin_episode(index);
        --quota.episodes;
      }
      if (copy.is_playing) {
        playing_.push_back(index);
      }
      if (spec_.time_limit == 0 && copy.episode.length > longest_awaited_episode) {
        throw InputError(
            fmt::format("an episode of '{}' has not ended after a million steps; give its spec a "
                        "time_limit, or train with a horizon",
                        spec_.env));
      }
    }
    if (playing_.empty()) {
      return;
    }
    advance(network, exploration, rollout);
    quota.steps -= std::ssize(playing_);
  }
}

void Sampler::check_finite(std::span<const float> numbers, const char* what) const {
  unsigned faults = 0;
  // Without a branch, as pictures are large.
  for (const float number : numbers) {
    faults |= std::abs(number) <= std::numeric_limits<float>::max() ? 0U : 1U;
  }
  if (faults != 0) {
    throw Error(fmt::format("the environment '{}' gave NaN or infinity in {}", spec_.env, what));
  }
}

void Sampler::begin_episode(std::size_t index) {
  Copy& copy = copies_[index];
  const std::span<float> raw = row_of(raw_observations_, index, raw_size_);
  copy.seed = episode_seeds_.bits();
  environment_->reset(index, copy.seed, blanked(raw));
  check_finite(raw, "its first observation, or did not write all of it");
  if (!std::exchange(copy.has_begun, true)) {
    if (!spec_.is_evaluation) {
      spec_.observations.check_levels(raw, spec_.env);
    }
    copy.needs_replay = !spec_.is_evaluation && environment_->save(index).is_null();
  }
  copy.is_playing = true;
  copy.discounted_sum = 0;
  copy.history.clear();
  copy.episode = {
      .copy = spec_.first_copy + index, .observation = raw, .is_evaluation = spec_.is_evaluation};
  std::ranges::fill(copy.state, 0.0F);
  stacker_.begin(spec_.observations.picture_of(raw), copy.frames);

  const std::scoped_lock lock(experience_.mutex);
  experience_.observations.take(spec_.observations.numbers_of(raw), copy.observation);
  if (experience_.recorder != nullptr) {
    experience_.recorder->begin_episode(copy.episode, copy.frames);
  }
  if (experience_.callbacks != nullptr) {
    experience_.callbacks->on_episode_start(copy.episode);
  }
}

void Sampler::act(Inference& network, const Exploration& exploration) {
  const std::size_t rows = playing_.size();
  for (std::size_t row = 0; row < rows; ++row) {
    const Copy& copy = copies_[playing_[row]];
    std::ranges::copy(copy.observation, observations_.data() + row * observation_size_);
    std::ranges::copy(copy.frames, frames_.data() + row * copy.frames.size());
    std::ranges::copy(copy.state, states_.data() + row * copy.state.size());
  }
  const bool needs_values = !spec_.is_evaluation && spec_.policy.head != Head::QValues;
  network.infer({{observations_.data(), rows * observation_size_},
                 {frames_.data(), rows * spec_.frames.size()},
                 {states_.data(), rows * spec_.state_size}},
                {outputs_.data(), rows * output_size_}, {values_.data(), needs_values ? rows : 0});
  Exploration own = exploration;
  for (std::size_t row = 0; row < rows; ++row) {
    own.epsilon = epsilons_.empty() ? own.epsilon : epsilons_[playing_[row]];
    log_probs_[row] = choose_action(spec_.policy, own, row_of(outputs_, row, output_size_),
                                    row_of(actions_, row, action_size_), action_noise_);
  }
  transform(spec_.actions, {actions_.data(), rows * action_size_}, scaled_actions_);
}

void Sampler::advance(Inference& network, const Exploration& exploration, Rollout& rollout) {
  act(network, exploration);
  const std::size_t rows = playing_.size();
  const std::span raw(raw_observations_.data(), rows * raw_size_);
  environment_->step(playing_, {scaled_actions_.data(), rows * action_size_}, blanked(raw),
                     {outcomes_.data(), rows});
  check_finite(raw, "an observation, or did not write all of it");
  // Shrinking pictures is slow, so other samplers must not wait for it.
  for (std::size_t row = 0; row < rows; ++row) {
    Copy& copy = copies_[playing_[row]];
    if (!spec_.is_evaluation) {
      append(copy.pending_frames, copy.frames);
    }
    stacker_.push(spec_.observations.picture_of(row_of(raw_observations_, row, raw_size_)),
                  copy.frames);
  }

  const std::scoped_lock lock(experience_.mutex);
  experience_.observations.take(spec_.observations.numbers_of(raw), observations_);
  for (std::size_t row = 0; row < rows; ++row) {
    record_step(row, rollout);
  }
  experience_.steps += std::ssize(playing_);
}

void Sampler::keep_pending(std::size_t row) {
  Copy& copy = copies_[playing_[row]];
  append(copy.pending, copy.observation);
  append(copy.pending, copy.state);
  append(copy.pending, row_of(actions_, row, action_size_));
  append(copy.pending, row_of(outputs_, row, output_size_));
  copy.pending.insert(copy.pending.end(),
                      {log_probs_[row], values_[row],
                       experience_.rewards.take(outcomes_[row].reward, copy.discounted_sum)});
}

void Sampler::move_on(std::size_t row) {
  Copy& copy = copies_[playing_[row]];
  copy.episode.observation = row_of(raw_observations_, row, raw_size_);
  std::ranges::copy(row_of(observations_, row, observation_size_), copy.observation.begin());
  std::ranges::copy(row_of(states_, row, spec_.state_size), copy.state.begin());
}

void Sampler::record_step(std::size_t row, Rollout& rollout) {
  Copy& copy = copies_[playing_[row]];
  Episode& episode = copy.episode;
  Outcome& outcome = outcomes_[row];
  const auto reward = static_cast<float>(outcome.reward);
  check_finite({&reward, 1}, "a reward");
  if (!spec_.is_evaluation) {
    keep_pending(row);
  }
  move_on(row);
  const Action action(row_of(scaled_actions_, row, action_size_));
  episode.reward += outcome.reward;
  ++episode.length;
  outcome.truncated |= spec_.time_limit > 0 && episode.length >= spec_.time_limit;
  if (copy.needs_replay && episode.length <= longest_replayed_episode) {
    append(copy.history, action.values());
    copy.raw_observation.clear();
    append(copy.raw_observation, spec_.observations.numbers_of(episode.observation));
  }
  if (experience_.recorder != nullptr) {
    experience_.recorder->add_step(episode, copy.frames, action, log_probs_[row], outcome);
  }

  Callbacks* const callbacks = experience_.callbacks;
  if (callbacks != nullptr) {
    callbacks->on_episode_step(episode, action, outcome);
  }
  if (outcome.terminated || outcome.truncated) {
    if (callbacks != nullptr) {
      callbacks->on_episode_end(episode);
    }
    if (playing_[row] >= first_listed_) {
      experience_.episodes.add(episode);
    } else {
      experience_.episodes.count_unlisted(1);
    }
    copy.is_playing = false;
    end_trajectory(copy, outcome.terminated || outcome.lost_life, rollout);
  } else if (outcome.lost_life) {
    end_trajectory(copy, true, rollout);
  }
}

void Sampler::end_trajectory(Copy& copy, bool is_terminal, Rollout& rollout) const {
  if (copy.pending.empty()) {
    return;
  }
  for (std::span<const float> rest = copy.pending; !rest.empty();) {
    const auto move_to = [&](std::vector<float>& column, std::size_t size) {
      for (const float number : rest.first(size)) {
        column.push_back(number);
      }
      rest = rest.subspan(size);
    };
    move_to(rollout.observations, observation_size_);
    move_to(rollout.states, spec_.state_size);
    move_to(rollout.actions, action_size_);
    move_to(rollout.outputs, output_size_);
    move_to(rollout.log_probs, 1);
    move_to(rollout.values, 1);
    move_to(rollout.rewards, 1);
  }
  append(rollout.frames, copy.pending_frames);
  copy.pending.clear();
  copy.pending_frames.clear();
  rollout.ends.push_back(rollout.rows());
  rollout.is_terminal.push_back(is_terminal && !spec_.ignores_ends);
  append(rollout.next_observations, copy.observation);
  append(rollout.next_frames, copy.frames);
  append(rollout.next_states, copy.state);
}

}  // namespace rung::rl::detail
