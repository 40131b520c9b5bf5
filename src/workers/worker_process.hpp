#pragma once

#include <cstdint>
#include <optional>

#include "process/child.hpp"
#include "process/child_output.hpp"
#include "workers/channel.hpp"

namespace rung::detail {

/// Throws `InputError` in a worker that has not called `worker_main`: it would start workers of
/// its own, without end.
void refuse_if_worker();

/// The driver's end of a worker. One thread at a time uses it.
class WorkerProcess {
 public:
  /// Starts this program again, with the variables and the limit of `confinement`.
  explicit WorkerProcess(ChildOptions confinement);

  Child& child() { return *child_; }
  bool is_alive();

  /// The serial of the attempt that begins.
  std::int64_t begin_attempt() { return ++serial_; }
  void send(const Value& message) { channel_->send(message); }
  /// Any thread may call this, once for each attempt.
  void request_stop(std::int64_t serial) { stops_->send(serial); }

  /// The next message, with the worker's output passed on meanwhile. Nothing if the worker has
  /// ended or the time has run out.
  std::optional<Value> receive(ChildOutput& output, std::optional<double> timeout_seconds);

  /// Tells it that there is no more work.
  void dismiss() { channel_->close(); }
  /// Lets a dismissed worker run its exit handlers for a while, then kills what is left.
  void see_off(double patience_seconds);

 private:
  void attend(ChildOutput& output, std::optional<double> timeout_seconds);

  std::optional<Channel> channel_;
  std::optional<Channel> stops_;
  std::optional<Child> child_;
  std::int64_t serial_ = 0;
};

}  // namespace rung::detail
