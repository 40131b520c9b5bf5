#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace rung::rl::detail {

/// A thread borrowed from a pool that lasts as long as the process. LibTorch keeps caches for each
/// thread that has used it, and never frees cuDNN's, so short-lived threads would leak memory.
class PooledThread {
 public:
  /// Each role has its own pool, so that a thread's caches or low priority stay with that kind of
  /// work.
  enum class Role { Training, Predicting, Simulating, Playing, Rendering };

  explicit PooledThread(Role role);
  PooledThread(PooledThread&&) noexcept = default;
  PooledThread& operator=(PooledThread&&) = delete;
  /// Waits for the work to end, and returns the thread to its pool.
  ~PooledThread();

  static std::vector<PooledThread> several(Role role, std::size_t count);

  /// The thread must be idle. The work runs with the caller's floating-point environment.
  void start(std::function<void()> work);
  bool is_busy() const;
  /// Waits for the work, and throws what that threw.
  void join();

 private:
  class Loop;

  std::shared_ptr<std::unique_ptr<Loop>> loop_;
};

}  // namespace rung::rl::detail
