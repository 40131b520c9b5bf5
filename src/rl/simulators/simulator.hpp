#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "rl/simulators/protocol.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {

/// Python lacks something that the environment needs.
class MissingPackage : public InputError {
 public:
  using InputError::InputError;
};

/// A process that steps environments. Neither it nor its process group outlives this object or this
/// process, even after `kill -9`.
class Simulator {
 public:
  struct Options {
    /// For messages.
    std::string env = {};
    double timeout_seconds = 0;
    int memory_file = -1;
    /// Takes all that it prints.
    int log_file = -1;
  };

  /// Runs `body` in a fork, which has the descriptors of the protocol and none of this process's.
  Simulator(Options options, const std::function<void()>& body);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator();

  void ask(Value request) const { send_packet(channel_->get(), {std::move(request)}); }
  /// The answer's value. Throws if it refuses, fails, dies or takes too long.
  Packet await();
  /// Tells it to end, so that several can do so at once.
  void dismiss() const;

 private:
  [[noreturn]] void explain_silence(bool is_late);
  /// Returns how it ended.
  std::string end();

  Options options_;
  pid_t pid_ = 0;
  std::optional<Handle> channel_;
  std::optional<Handle> lifeline_;
};

}  // namespace rung::rl::detail
