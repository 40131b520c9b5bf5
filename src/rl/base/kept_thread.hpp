#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace rung::rl::detail {

/// The loan of a thread that lasts as long as the process. LibTorch keeps caches for each thread
/// that has used it and never frees cuDNN's, so any thread that may run a network must be such.
class KeptThread {
 public:
  /// A thread keeps to one, so that only those that need a cache or a low priority come to have it.
  enum class Duty { Training, Predicting, Simulating, Playing, Rendering };

  explicit KeptThread(Duty duty);
  KeptThread(KeptThread&&) noexcept = default;
  KeptThread& operator=(KeptThread&&) = delete;
  /// Waits for its work.
  ~KeptThread();

  static std::vector<KeptThread> several(Duty duty, std::size_t count);

  /// It must not be busy. The work rounds as the caller does.
  void start(std::function<void()> work);
  bool is_busy() const;
  /// Waits for the work, and throws what that threw.
  void join();

 private:
  class Loop;

  std::shared_ptr<std::unique_ptr<Loop>> loop_;
};

}  // namespace rung::rl::detail
