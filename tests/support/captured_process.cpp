#include "support/captured_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <thread>

#include "support/child_process.hpp"
#include "support/file_text.hpp"
#include "support/patience.hpp"

namespace rung::test {
namespace {

int memory_file() {
  const int file = memfd_create("captured", MFD_CLOEXEC);
  // Several processes may write to it at once.
  fcntl(file, F_SETFL, O_APPEND);
  return file;
}

std::string contents_of(int file) { return text_of("/proc/self/fd/" + std::to_string(file)); }

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    variables.emplace_back(*inherited);
  }
  for (const std::string& change : changes) {
    const std::string start = change.substr(0, change.find('=')) + '=';
    std::erase_if(variables, [&](const std::string& set) { return set.starts_with(start); });
    if (change.starts_with(start)) {
      variables.push_back(change);
    }
  }
  return variables;
}

}  // namespace

std::vector<std::string> Captured::lines() const {
  std::vector<std::string> all;
  std::istringstream text(out);
  for (std::string line; std::getline(text, line);) {
    all.push_back(line);
  }
  return all;
}

std::ostream& operator<<(std::ostream& out, const Captured& captured) {
  return out << "status " << captured.status << "\nstdout:\n"
             << captured.out << "\nstderr:\n"
             << captured.err;
}

CapturedProcess::CapturedProcess(std::vector<std::string> command, const Launch& launch)
    : out_(memory_file()), err_(memory_file()) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!launch.stdout_file.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, launch.stdout_file.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0600);
  }
  if (!launch.dir.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, launch.dir.c_str());
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  std::vector<std::string> variables = environment_with(launch.variables);
  const int cause = posix_spawnp(&pid_, command.front().c_str(), &actions, &attributes,
                                 as_argv(command).data(), as_argv(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) {
    close(out_);
    close(err_);
    throw std::system_error(cause, std::generic_category(), command.front());
  }
}

CapturedProcess::~CapturedProcess() {
  if (!status_) {
    send_to_group(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(out_);
  close(err_);
}

bool CapturedProcess::is_running() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return !status_;
}

std::string CapturedProcess::out() const { return contents_of(out_); }

std::string CapturedProcess::err() const { return contents_of(err_); }

void CapturedProcess::send(int signal) const {
  if (!status_) {
    kill(pid_, signal);
  }
}

void CapturedProcess::send_to_group(int signal) const {
  if (!status_) {
    kill(-pid_, signal);
  }
}

Captured CapturedProcess::wait() {
  if (!comes_true([&] { return !is_running(); })) {
    throw std::runtime_error("the program does not end\nstdout:\n" + out() + "\nstderr:\n" + err());
  }
  return {.status = *status_, .out = out(), .err = err()};
}

bool comes_true(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace rung::test
