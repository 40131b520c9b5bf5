#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "rl/networks/network.hpp"

namespace rung::rl::detail {

/// One line of a recording, a row for each step.
struct SampleBatch {
  /// Pictures have each pixel's channels together.
  std::vector<float> observations, next_observations;
  std::vector<float> actions, rewards;
  std::vector<bool> is_terminal;
  /// Whether the next row does not follow on from this one.
  std::vector<bool> is_last;

  std::size_t rows() const { return rewards.size(); }
};

/// For a network of Q values. Throws `InputError`.
SampleBatch read_sample_batch(std::string_view line, const Network& network);

/// Whether it is the start of a JSON object, and no more.
bool is_cut_short(std::string_view line);

}  // namespace rung::rl::detail
