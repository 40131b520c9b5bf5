#pragma once

#include <cstddef>
#include <vector>

#include "rl/networks/network.hpp"

namespace rung::rl::detail {

/// Where a network's outputs and an action hold the independent parts of the policy. Their log
/// probabilities, entropies and divergences add up.
struct Distribution {
  struct Choice {
    /// In the action.
    std::size_t place = 0;
    std::size_t first_logit = 0;
    std::size_t count = 0;
  };

  Distribution() = default;
  explicit Distribution(const Network& network) : head(network.head) {
    std::vector<int> counts = network.choice_counts;
    if (head != Head::MultiAction) {
      counts = is_continuous(head) ? std::vector(network.action_reals(), 0)
                                   : std::vector{static_cast<int>(network.outputs)};
    }
    for (std::size_t place = 0; place < counts.size(); ++place) {
      if (const auto count = static_cast<std::size_t>(counts[place]); count > 0) {
        choices.push_back({.place = place, .first_logit = first_mean, .count = count});
        first_mean += count;
      } else {
        reals.push_back(place);
      }
    }
  }

  std::size_t first_log_std() const { return first_mean + reals.size(); }
  std::size_t outputs() const { return first_log_std() + reals.size(); }
  std::size_t action_size() const { return choices.size() + reals.size(); }

  Head head = Head::Categorical;
  std::vector<Choice> choices;
  /// Their places in the action.
  std::vector<std::size_t> reals;
  std::size_t first_mean = 0;
};

}  // namespace rung::rl::detail
