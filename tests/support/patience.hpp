#pragma once

#include <chrono>
#include <functional>

// No test's verdict may depend on the machine's speed. These are the only ways to use a clock.

namespace rung::test {

/// The one guard against a true hang. tests/cluster/services.py has the same.
inline constexpr std::chrono::seconds patience = std::chrono::minutes(30);

/// For a test that gives rung a time limit which healthy work must meet. It tries with `seconds`,
/// and with twice as many each time that the attempt answers false.
[[nodiscard]] inline bool holds_with_enough_time(double seconds,
                                                 const std::function<bool(double)>& attempt) {
  while (std::chrono::duration<double>(seconds) < patience) {
    if (attempt(seconds)) {
      return true;
    }
    seconds *= 2;
  }
  return false;
}

/// For what rung itself allows only `seconds`. A miss counts only if the attempt was over sooner,
/// and is otherwise tried again.
[[nodiscard]] inline bool holds_when_in_time(double seconds, const std::function<bool()>& attempt) {
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point deadline = Clock::now() + patience; Clock::now() < deadline;) {
    const Clock::time_point began = Clock::now();
    if (attempt()) {
      return true;
    }
    if (Clock::now() - began < std::chrono::duration<double>(seconds)) {
      break;
    }
  }
  return false;
}

}  // namespace rung::test
