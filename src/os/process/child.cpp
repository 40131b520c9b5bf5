#include "os/process/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <string_view>
#include <utility>

#include "core/text/strings.hpp"
#include "os/process/keeper.hpp"

namespace rung::detail {
namespace {

std::vector<std::string> environment_for(const ChildOptions& options) {
  std::vector<std::string> entries;
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!options.variables.contains(std::string(text.substr(0, text.find('='))))) {
      entries.emplace_back(text);
    }
  }
  for (const auto& [name, value] : options.variables) {
    if (value) {
      entries.push_back(name + '=' + *value);
    }
  }
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

ChildEnding ending_of(const KeeperNews& news) {
  ChildEnding ending = WIFSIGNALED(news.value) ? ChildEnding{.signal = WTERMSIG(news.value)}
                                               : ChildEnding{.status = WEXITSTATUS(news.value)};
  // Shells, and programs that handle a signal, exit with 128 plus its number.
  const int signal = ending.signal != 0 ? ending.signal : ending.status - 128;
  ending.seems_interrupted =
      news.is_signalled != 0 || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
  return ending;
}

}  // namespace

std::string ChildEnding::describe() const {
  if (signal == 0) {
    return fmt::format("exited with status {}", status);
  }
  const char* name = ::sigabbrev_np(signal);
  if (name == nullptr) {
    return fmt::format("was killed by signal {}", signal);
  }
  return fmt::format("was killed by SIG{} ({})", name, ::sigdescr_np(signal));
}

Child::Child(const ChildOptions& options) {
  {
    const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (!nothing) {
      throw_system_error("open /dev/null");
    }
    DescriptorPair out = options.output_descriptor ? DescriptorPair() : make_pipe();
    DescriptorPair err = options.output_descriptor ? DescriptorPair() : make_pipe();
    DescriptorPair control = make_socket_pair();
    std::vector<int> descriptors{options.input_descriptor.value_or(nothing.number()),
                                 options.output_descriptor.value_or(out.theirs.number()),
                                 options.output_descriptor.value_or(err.theirs.number())};
    for (const int extra : options.extra_descriptors) {
      descriptors.push_back(extra);
    }
    descriptors.push_back(control.theirs.number());
    std::vector<std::string> arguments = options.arguments;
    std::vector<std::string> environment = environment_for(options);
    keeper_ = fork_keeper({.file = options.file.c_str(),
                           .arguments = null_terminated(arguments).data(),
                           .environment = null_terminated(environment).data(),
                           .memory_limit_bytes = options.memory_limit_bytes,
                           .grace_seconds = options.grace_seconds,
                           .is_helper = options.is_helper,
                           .function = options.function ? &options.function : nullptr,
                           .descriptors = descriptors});
    out_ = std::move(out.ours);
    err_ = std::move(err.ours);
    control_ = std::move(control.ours);
  }
  KeeperNews news{.kind = KeeperNews::Kind::Failed, .value = ECHILD};
  while (::recv(control_.number(), &news, sizeof(news), MSG_WAITALL) < 0 && errno == EINTR) {
  }
  if (news.kind != KeeperNews::Kind::Started) {
    kill();
    errno = news.value;
    throw_system_error("start " + (options.function ? "a process" : in_quotes(options.file)));
  }
  pid_ = news.value;
}

Child::~Child() { kill(); }

void Child::take_news() { receive(false); }

void Child::receive(bool should_wait) {
  while (control_) {
    KeeperNews news;
    const ssize_t count =
        ::recv(control_.number(), &news, sizeof(news), should_wait ? MSG_WAITALL : MSG_DONTWAIT);
    if (count > 0) {
      ending_ = ending_of(news);
    } else if (count < 0 && errno == EAGAIN) {
      return;
    } else if (count == 0 || errno != EINTR) {
      control_.close();
    }
  }
  if (!ending_ && pid_ != 0) {
    // The keeper was killed, and the child with it. Only its process group can still be reached.
    ::kill(-static_cast<pid_t>(pid_), SIGKILL);
    ending_ = {.signal = SIGKILL};
  }
  while (keeper_ != 0 && ::waitpid(keeper_, nullptr, 0) < 0 && errno == EINTR) {
  }
  keeper_ = 0;
}

void Child::terminate() {
  if (control_) {
    ::send(control_.number(), "T", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  }
}

void Child::kill() {
  if (control_) {
    ::shutdown(control_.number(), SHUT_WR);
    receive(true);
  }
}

}  // namespace rung::detail
