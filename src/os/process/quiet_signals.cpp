#include "os/process/quiet_signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace rung::detail {
namespace {

std::atomic<pid_t> outlasting_pid = 0;

void end_only_a_fork(int signal) {
  if (::getpid() != outlasting_pid) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

bool is_sigpipe_pending() {
  sigset_t pending;
  return ::sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

}  // namespace

bool has_default_action(int signal) {
  struct sigaction present = {};
  return ::sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL;
}

bool outlast(int signal) {
  outlasting_pid = ::getpid();
  struct sigaction action = {};
  action.sa_handler = end_only_a_fork;
  action.sa_flags = SA_RESTART;
  return has_default_action(signal) && ::sigaction(signal, &action, nullptr) == 0;
}

void write_if_open(std::FILE* stream, std::string_view bytes) {
  sigset_t sigpipe;
  sigset_t before;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
  const bool was_pending = is_sigpipe_pending();
  std::fwrite(bytes.data(), 1, bytes.size(), stream);
  std::fflush(stream);
  if (!was_pending && is_sigpipe_pending()) {
    const timespec at_once{};
    ::sigtimedwait(&sigpipe, nullptr, &at_once);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace rung::detail
