#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/process/descriptor.hpp"

namespace rung::detail {

/// How long a trial's program has between SIGTERM and SIGKILL.
inline constexpr double seconds_to_obey_sigterm = 10;

struct ChildOptions {
  /// The file to execute. `PATH` is not searched.
  std::string file = {};
  /// The first is the program's name.
  std::vector<std::string> arguments = {};
  /// Changes to this process's environment. No value removes the variable.
  std::map<std::string, std::optional<std::string>> variables = {};
  /// The limit on each process's writable private memory; 0 for none.
  std::int64_t memory_limit_bytes = 0;
  /// Become the child's descriptors 3, 4 and so on. It inherits no others.
  std::vector<int> extra_descriptors = {};
  /// Its stdin, in place of /dev/null.
  std::optional<int> input_descriptor = {};
  /// Before it is killed, it gets SIGTERM and this long to end by itself.
  int grace_seconds = 0;
  /// Takes its stdout and its stderr, in place of the two pipes.
  std::optional<int> output_descriptor = {};
  /// For a process that this one needs until its own end. It ignores SIGINT, SIGTERM and SIGHUP,
  /// and stays in this process's session, which the kernel may schedule as one group.
  bool is_helper = false;
  /// If set, the child calls it in place of executing `file`. The child is then a fork of this
  /// process without its other threads, so the function must take no lock that they may hold.
  std::function<void()> function = {};
};

/// How a process ended.
struct ChildEnding {
  /// Zero if it exited.
  int signal = 0;
  int status = 0;
  /// Whether it looks as if an interrupt from outside ended it, even with status 0.
  bool seems_interrupted = false;

  bool is_success() const { return signal == 0 && status == 0; }
  /// "exited with status 3", or "was killed by SIGSEGV (Segmentation fault)".
  std::string describe() const;
};

/// A process in a group of its own, reading /dev/null and writing into two pipes. Neither it nor
/// anything that it starts outlives this object or this process, even after `kill -9`.
class Child {
 public:
  /// Throws `Error` if it cannot be started.
  explicit Child(const ChildOptions& options);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  std::int64_t pid() const { return pid_; }

  // Reading these never blocks. They end when the child and all that it started are gone.
  Descriptor& out() { return out_; }
  Descriptor& err() { return err_; }

  /// Readable when `take_news` has something to read. Closed once `is_gone`.
  const Descriptor& news() const { return control_; }
  /// Brings `ending` and `is_gone` up to date, without blocking.
  void take_news();
  /// Set once the child itself has ended.
  const std::optional<ChildEnding>& ending() const { return ending_; }
  /// Whether all that it started has ended too.
  bool is_gone() const { return !control_; }

  /// Sends SIGTERM to its process group, and to the orphans that have left the group.
  void terminate();
  /// Kills it and all that it started, and waits until they are gone. `ending` is set afterwards.
  void kill();

 private:
  void receive(bool should_wait);

  int keeper_ = 0;
  std::int64_t pid_ = 0;
  Descriptor control_;
  Descriptor out_;
  Descriptor err_;
  std::optional<ChildEnding> ending_;
};

}  // namespace rung::detail
