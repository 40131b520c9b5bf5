#pragma once

namespace rung::rl::detail {

inline constexpr float half_log_two_pi = 0.918938533F;

/// `deviation` is in standard deviations from the mean.
constexpr float gaussian_log_density(float deviation, float log_std) {
  return -deviation * deviation / 2 - log_std - half_log_two_pi;
}

}  // namespace rung::rl::detail
