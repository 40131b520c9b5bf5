#pragma once

// A board is bytes in the shape of a picture, but with small bounds, such as the pieces of a game.
// Only Python gives one: a `Box` with both an `image` and its true bounds. A network takes it
// either as plain numbers or, stretched to the range of a byte, as a picture.

#include <algorithm>
#include <utility>

#include "rl/networks/network.hpp"
#include "rung/rl/environment.hpp"

namespace rung::rl::detail {

inline bool is_board(const Box& space) {
  return space.is_image() && std::ranges::min(space.high) < full_brightness;
}

/// The level that stands for white, in a picture or a board.
inline float brightest_in(const Box& space) {
  return is_board(space) ? std::max(std::ranges::max(space.high), 1.0F) : full_brightness;
}

inline EnvironmentSpec with_board_flattened(EnvironmentSpec spaces) {
  if (is_board(spaces.observations)) {
    spaces.observations.image = {};
  }
  return spaces;
}

inline EnvironmentSpec as_seen_by(const Network& network, EnvironmentSpec spaces) {
  if (network.sees_pictures() && is_board(spaces.observations)) {
    spaces.observations = pixels(spaces.observations.image);
  }
  if (!network.sees_pictures()) {
    spaces.observations.insets.clear();
  }
  return with_board_flattened(std::move(spaces));
}

}  // namespace rung::rl::detail
