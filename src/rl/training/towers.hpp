#pragma once

#include <vector>

namespace rung::rl::detail {

struct Towers {
  std::vector<int> training = {};
  std::vector<int> predicting = {};
};

/// The last half, rounded up, predict, and the rest train. A lone device does both.
inline Towers split_devices(const std::vector<int>& devices) {
  const auto middle = devices.begin() + std::ssize(devices) / 2;
  return {.training = devices.size() == 1 ? devices : std::vector(devices.begin(), middle),
          .predicting = {middle, devices.end()}};
}

}  // namespace rung::rl::detail
