#include "support/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

namespace rung::test {

std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) {
    pointers[i] = words[i].data();
  }
  return pointers;
}

ChildProcess::ChildProcess(std::vector<std::string> command, std::vector<std::string> variables) {
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    variables.emplace_back(*inherited);
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "pipe");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const int cause = posix_spawnp(&pid_, command.front().c_str(), &actions, nullptr,
                                 as_argv(command).data(), as_argv(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  output_ = ends[0];
  if (cause != 0) {
    close(output_);
    throw std::system_error(cause, std::generic_category(), command.front());
  }
}

ChildProcess::~ChildProcess() {
  if (pid_ != 0) {
    send(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(output_);
}

std::string ChildProcess::read_line() const {
  std::string line;
  for (char c = 0; c != '\n' && read(output_, &c, 1) == 1;) {
    line += c;
  }
  return line;
}

void ChildProcess::send(int signal) const {
  if (pid_ != 0) {
    kill(pid_, signal);
  }
}

ChildProcess::Ending ChildProcess::wait() {
  Ending ending;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = read(output_, chunk.data(), chunk.size())) > 0;) {
    ending.output.append(chunk.data(), static_cast<std::size_t>(count));
  }
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  ending.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return ending;
}

}  // namespace rung::test
