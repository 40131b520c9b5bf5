#pragma once

#include <memory>
#include <string>

#include "os/process/child.hpp"
#include "rl/simulators/protocol.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {

/// Python could not find the environment, so its name may be a slip.
class EnvironmentNotFound : public InputError {
 public:
  using InputError::InputError;
};

/// This Python lacks something that the environment needs, which another Python may have.
class MissingPackage : public EnvironmentNotFound {
 public:
  using EnvironmentNotFound::EnvironmentNotFound;
};

/// This Python could not step any environment.
class UnfitPython : public MissingPackage {
 public:
  using MissingPackage::MissingPackage;
};

/// A child process that steps environments, and the socket to it.
class Simulator {
 public:
  struct Options {
    /// The environment's name, for messages.
    std::string env = {};
    double timeout_seconds = 0;
    int memory_file = -1;
    /// Takes all that the process prints.
    int log_file = -1;
  };

  /// Starts the program or the function that `process` names, with the protocol's descriptors.
  Simulator(Options options, rung::detail::ChildOptions process);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator();

  void ask(Value request) const { send_packet(channel_.number(), {std::move(request)}); }
  /// Waits for the answer's value. Throws if the process refuses, fails, dies or takes too long.
  Packet await();
  /// Tells the process to end, without waiting, so that several can end at the same time.
  void request_exit() const;

 private:
  void wait_briefly_for_exit();
  [[noreturn]] void throw_no_answer(bool has_timed_out);

  Options options_;
  rung::detail::Descriptor channel_;
  std::unique_ptr<rung::detail::Child> child_;
};

}  // namespace rung::rl::detail
