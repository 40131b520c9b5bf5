#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "executors/workers/channel.hpp"
#include "executors/workers/worker.hpp"

namespace rung::detail {

/// Throws `InputError` in a worker that has not called `worker_main`: it would start workers of
/// its own, without end.
void refuse_if_worker();

/// This process's command line.
std::vector<std::string> own_arguments();

/// A worker on this machine.
class WorkerProcess final : public Worker {
 public:
  /// Starts this program again, with the variables and the limit of `confinement`.
  explicit WorkerProcess(ChildOptions confinement);

  bool is_alive();

  std::int64_t pid() const override { return child_->pid(); }
  void send(const Value& message) override { channel_->send(message); }
  void request_stop(std::int64_t serial) override { stops_->send(serial); }
  std::optional<Value> receive(ChildOutput& output,
                               std::optional<double> timeout_seconds) override {
    return receive_until(output, timeout_seconds, Descriptor());
  }
  /// It also gives up once `interruption` is readable.
  std::optional<Value> receive_until(ChildOutput& output, std::optional<double> timeout_seconds,
                                     const Descriptor& interruption);
  void drain(ChildOutput& output) override { output.drain(*child_); }
  std::optional<ChildEnding> ending() const override { return child_->ending(); }
  void kill(ChildOutput& output) override;

  /// Tells it that there is no more work.
  void dismiss() { channel_->close(); }
  /// Lets a dismissed worker run its exit handlers for a while, then kills what is left.
  void see_off(double patience_seconds);

 private:
  /// False if it was interrupted.
  bool attend(ChildOutput& output, std::optional<double> timeout_seconds,
              const Descriptor& interruption);

  std::optional<Channel> channel_;
  std::optional<Channel> stops_;
  std::optional<Child> child_;
};

}  // namespace rung::detail
