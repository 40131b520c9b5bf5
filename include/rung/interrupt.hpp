#pragma once

#include <memory>
#include <stop_token>

namespace rung {

/// Handles SIGINT and SIGTERM while it lives. The first signal requests a stop on `token()`, to be
/// given to `ExecutionOptions::stop_token`; the second ends the process at once with status 130.
/// Either way a stored run can be resumed. Only one may exist at a time.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  /// Puts the earlier handlers back.
  ~InterruptGuard();

  std::stop_token token() const;

 private:
  class Watcher;
  std::unique_ptr<Watcher> watcher_;
};

}  // namespace rung
