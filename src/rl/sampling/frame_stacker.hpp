#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "rl/networks/network.hpp"

namespace rung::rl::detail {

/// Turns an environment's pictures into a network's `Frames`. Without any, it does nothing.
class FrameStacker {
 public:
  FrameStacker(const ImageShape& picture, const Frames& frames);

  /// Fills the whole history with an episode's first picture.
  void begin(std::span<const float> picture, std::span<std::uint8_t> stack);
  /// Drops the oldest.
  void push(std::span<const float> picture, std::span<std::uint8_t> stack) {
    if (!stack.empty()) {
      shift_and_add(picture, stack);
    }
  }

 private:
  /// A line of the picture, and its share in a line of the frame.
  struct Tap {
    std::size_t line = 0;
    float share = 0;
  };
  using Taps = std::vector<std::vector<Tap>>;

  static Taps taps_by_area(std::size_t from, std::size_t to);
  void shift_and_add(std::span<const float> picture, std::span<std::uint8_t> stack);

  ImageShape picture_;
  ImageShape frame_;
  std::size_t frame_bytes_;
  bool has_reals_;
  float gain_;
  Taps down_;
  Taps across_;
  std::vector<float> line_;
};

}  // namespace rung::rl::detail
