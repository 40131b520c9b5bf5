#pragma once

#include <chrono>

namespace rung::detail {

class Countdown {
 public:
  explicit Countdown(double seconds) : seconds_(seconds) {}

  double seconds_left() const {
    return seconds_ - std::chrono::duration<double>(Clock::now() - began_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_;
  Clock::time_point began_ = Clock::now();
};

}  // namespace rung::detail
