#pragma once

#include <cstdint>
#include <optional>

#include "os/process/child.hpp"
#include "os/process/child_output.hpp"
#include "rung/value.hpp"

namespace rung::detail {

/// The driver's end of a worker, on this machine or another. One thread at a time uses it.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  /// The serial of the attempt that begins.
  std::int64_t begin_attempt() { return ++serial_; }
  /// Known once it has said `Hello`.
  virtual std::int64_t pid() const = 0;

  virtual void send(const Value& message) = 0;
  /// Any thread may call this, once for each attempt.
  virtual void request_stop(std::int64_t serial) = 0;
  /// The next message, with the worker's output passed on meanwhile. Nothing if the worker has
  /// ended or the time has run out. Throws `InputError` if it is garbled.
  virtual std::optional<Value> receive(ChildOutput& output,
                                       std::optional<double> timeout_seconds) = 0;
  /// Passes on what it printed before its last message.
  virtual void drain(ChildOutput& output) = 0;

  virtual std::optional<ChildEnding> ending() const = 0;
  /// Passes on the rest of its output. `ending` is set afterwards.
  virtual void kill(ChildOutput& output) = 0;

 private:
  std::int64_t serial_ = 0;
};

}  // namespace rung::detail
