#pragma once

#include <memory>
#include <stop_token>

namespace rung {

/// Handles SIGINT, SIGTERM and SIGHUP while it lives. The first requests a stop on `token()`, to be
/// given to `ExecutionOptions::stop_token`; a second SIGINT or SIGTERM ends the process at once
/// with status 130. Either way a stored run can be resumed. Only one may exist at a time.
///
/// Meanwhile a write to a closed pipe fails, and does not end the process. SIGHUP and SIGPIPE are
/// left alone if they are already handled or ignored, as under nohup.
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
