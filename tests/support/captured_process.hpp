#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace rung::test {

struct Launch {
  /// The working directory, if it is not the test's.
  std::filesystem::path dir = {};
  /// `NAME=value` sets a variable, and `NAME` unsets it.
  std::vector<std::string> variables = {};
  /// A file or device that takes stdout, which is then not captured.
  std::filesystem::path stdout_file = {};
};

struct Captured {
  /// As a shell gives it: 128 and the number of the signal, if one ended it.
  int status = 0;
  std::string out;
  std::string err;

  /// Those of `out`, without their ends.
  std::vector<std::string> lines() const;
};

/// All of it, for a failed assertion.
std::ostream& operator<<(std::ostream& out, const Captured& captured);

/// A program in a process group of its own, with an empty stdin and default signal handling. Its
/// output goes to memory, so it never waits for a reader. It is killed if it outlives this object.
class CapturedProcess {
 public:
  explicit CapturedProcess(std::vector<std::string> command, const Launch& launch = {});
  CapturedProcess(const CapturedProcess&) = delete;
  CapturedProcess& operator=(const CapturedProcess&) = delete;
  ~CapturedProcess();

  pid_t pid() const { return pid_; }
  bool is_running();
  // What it has written so far.
  std::string out() const;
  std::string err() const;

  void send(int signal) const;
  /// To its whole process group, as a terminal sends Ctrl-C.
  void send_to_group(int signal) const;
  /// Throws if the program outlasts `patience`.
  Captured wait();

 private:
  pid_t pid_ = 0;
  int out_ = -1;
  int err_ = -1;
  std::optional<int> status_;
};

/// Asks again and again, until `patience` runs out.
[[nodiscard]] bool comes_true(const std::function<bool()>& condition);

}  // namespace rung::test
