#include "rl/sampling/exploration.hpp"

#include <algorithm>
#include <cmath>

#include "rl/networks/gaussian.hpp"
#include "rl/networks/squashed_gaussian.hpp"

namespace rung::rl::detail {
namespace {

float choose_real(float mean, float log_std, float deviation, float& action) {
  action = mean + std::exp(log_std) * deviation;
  if (!std::isfinite(action)) {
    throw Diverged();
  }
  return gaussian_log_density(deviation, log_std);
}

float choose_squashed_real(float mean, float log_std, float deviation, float& action) {
  const SquashedDraw draw = draw_squashed(mean, log_std, deviation);
  action = draw.action;
  return draw.log_prob;
}

float choose_index(const Exploration& exploration, std::span<const float> outputs, float& action,
                   Random& random) {
  auto index = static_cast<std::size_t>(std::ranges::max_element(outputs) - outputs.begin());
  const float largest = outputs[index];
  const auto log_weight = [&](std::size_t i) {
    return (outputs[i] - largest) / exploration.temperature;
  };
  float total = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    total += std::exp(log_weight(i));
  }
  if (exploration.epsilon > 0 && random.uniform() < exploration.epsilon) {
    index = random.below(outputs.size());
  } else if (exploration.samples) {
    // Should rounding leave some over, the best choice takes it.
    double left = random.uniform() * total;
    for (std::size_t i = 0; i < outputs.size() && left >= 0; ++i) {
      left -= std::exp(log_weight(i));
      index = left < 0 ? i : index;
    }
  }
  action = static_cast<float>(index);
  return log_weight(index) - std::log(total);
}

float log_prob_of_index(std::span<const float> logits, float action) {
  const float largest = std::ranges::max(logits);
  float total = 0;
  for (const float logit : logits) {
    total += std::exp(logit - largest);
  }
  return logits[static_cast<std::size_t>(action)] - largest - std::log(total);
}

}  // namespace

float choose_action(const Distribution& policy, const Exploration& exploration,
                    std::span<const float> outputs, std::span<float> action, Random& random) {
  if (!std::ranges::all_of(outputs, [](float output) { return std::isfinite(output); })) {
    throw Diverged();
  }
  float log_prob = 0;
  for (const auto [place, first_logit, count] : policy.choices) {
    log_prob +=
        choose_index(exploration, outputs.subspan(first_logit, count), action[place], random);
  }
  const auto choose = policy.head == Head::SquashedGaussian ? choose_squashed_real : choose_real;
  for (std::size_t i = 0; i < policy.reals.size(); ++i) {
    log_prob += choose(outputs[policy.first_mean + i], outputs[policy.first_log_std() + i],
                       exploration.samples ? static_cast<float>(random.normal()) : 0,
                       action[policy.reals[i]]);
  }
  return log_prob;
}

void find_log_probs(const Distribution& policy, std::span<const float> outputs,
                    std::span<const float> actions, std::vector<float>& log_probs) {
  log_probs.assign(outputs.size() / policy.outputs(), 0);
  for (std::size_t row = 0; row < log_probs.size(); ++row) {
    const std::span own = outputs.subspan(row * policy.outputs());
    const std::span action = actions.subspan(row * policy.action_size());
    for (const auto [place, first_logit, count] : policy.choices) {
      log_probs[row] += log_prob_of_index(own.subspan(first_logit, count), action[place]);
    }
    for (std::size_t i = 0; i < policy.reals.size(); ++i) {
      const float log_std = own[policy.first_log_std() + i];
      const float offset = action[policy.reals[i]] - own[policy.first_mean + i];
      log_probs[row] += gaussian_log_density(offset * std::exp(-log_std), log_std);
    }
  }
}

}  // namespace rung::rl::detail
