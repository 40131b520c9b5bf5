#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace rung::detail {

/// False if it was stopped.
inline bool sleep_unless_stopped(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(
      lock, stop, std::chrono::duration<double>(std::min(seconds, 1e9)), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace rung::detail
