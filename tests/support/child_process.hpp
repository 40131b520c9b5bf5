#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace rung::test {

/// Pointers to the words, and a null one.
std::vector<char*> as_argv(std::vector<std::string>& words);

/// A program whose standard output is read. It is killed if it outlives this object.
class ChildProcess {
 public:
  struct Ending {
    /// As a shell gives it: 128 and the number of the signal, if one ended it.
    int status = 0;
    std::string output;
  };

  /// `variables` are added to the environment, as `NAME=value`.
  explicit ChildProcess(std::vector<std::string> command, std::vector<std::string> variables = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Empty once the output has ended.
  std::string read_line() const;
  void send(int signal) const;
  Ending wait();

 private:
  pid_t pid_ = 0;
  int output_ = -1;
};

}  // namespace rung::test
