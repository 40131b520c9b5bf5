#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "core/text/strings.hpp"
#include "executors/programs/program_attempt.hpp"
#include "executors/slurm/agent.hpp"
#include "executors/slurm/agent_protocol.hpp"
#include "executors/workers/remote_trial.hpp"
#include "os/process/quiet_signals.hpp"
#include "rung/detail/environment_variable.hpp"
#include "rung/worker.hpp"

namespace rung {
namespace detail {
namespace {

/// Hears stop requests while the trial is busy.
class StopListener {
 public:
  StopListener() : thread_([this] { listen(); }) {}
  StopListener(const StopListener&) = delete;
  StopListener& operator=(const StopListener&) = delete;
  ~StopListener() { ::shutdown(worker_stops_descriptor, SHUT_RD); }

  std::stop_token token_for(std::int64_t serial) {
    const std::scoped_lock lock(mutex_);
    serial_ = serial;
    source_ = std::stop_source();
    // The request has a socket of its own, and may have overtaken the start.
    if (stopped_serial_ == serial) {
      source_.request_stop();
    }
    return source_.get_token();
  }

 private:
  void listen() {
    while (const std::optional<Value> request = stops_.receive()) {
      std::unique_lock lock(mutex_);
      stopped_serial_ = request->as<std::int64_t>();
      const std::stop_source source = stopped_serial_ == serial_ ? source_ : std::stop_source();
      lock.unlock();
      source.request_stop();
    }
  }

  Channel stops_{Descriptor(worker_stops_descriptor)};
  std::mutex mutex_;
  std::int64_t serial_ = 0;
  std::int64_t stopped_serial_ = 0;
  std::stop_source source_;
  std::jthread thread_;
};

std::atomic<pid_t> worker_pid = 0;

/// A signal to the whole job reaches the driver too, which then has the trial save and leave. A
/// second signal ends the worker, and the first ends a fork that a trial has made.
void outlast_first_interrupt() {
  worker_pid = ::getpid();
  struct sigaction action = {};
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  action.sa_handler = [](int signal) {
    if (::getpid() != worker_pid) {
      std::raise(signal);
    }
  };
  for (const int signal : {SIGINT, SIGTERM}) {
    if (has_default_action(signal)) {
      ::sigaction(signal, &action, nullptr);
    }
  }
  // As in the driver, no number of hang-ups counts as the second.
  outlast(SIGHUP);
}

RemoteTrial::Body follow_recipe(const Value& recipe, Registry& registry) {
  if (recipe.find("command") != nullptr) {
    return [program = Program::from_recipe(recipe)](RemoteTrial& trial) {
      run_program(program, trial,
                  {.restore_dir = trial.spec().restore_dir,
                   .stop = trial.stop_token(),
                   .claim = [&](const PathClaim& place) { trial.claim(place); },
                   .is_at_max_t = [&] { return trial.is_at_max_t(); }});
    };
  }
  for (const Value& plugin : recipe.find("plugins")->items()) {
    registry.load_plugin(plugin.text());
  }
  const Value* path = recipe.find("named_by");
  return path != nullptr ? registry.trainable_named_by(path->text())
                         : registry.trainable(recipe.find("name")->text());
}

void serve(Registry& registry) {
  Channel channel{Descriptor(worker_channel_descriptor)};
  StopListener stops;
  RemoteTrial::Body trainable;
  std::error_code ignored;
  const std::filesystem::path working_dir = std::filesystem::current_path(ignored);
  channel.send(message_of(Message::Hello));
  while (const std::optional<Value> message = channel.receive()) {
    StartOrder start = StartOrder::from_value(item_of(*message, 1));
    try {
      if (!trainable) {
        trainable = follow_recipe(start.recipe, registry);
      }
    } catch (...) {
      channel.send(message_of(Message::Refused, describe(std::current_exception())));
      continue;
    }
    std::stop_token stop = stops.token_for(start.serial);
    RemoteTrial::run(trainable, std::move(start), channel, std::move(stop));
    std::filesystem::current_path(working_dir, ignored);
  }
}

}  // namespace
}  // namespace detail

std::optional<int> worker_main(Registry registry) {
  const std::string role = detail::environment_variable(detail::worker_variable);
  if (role.empty()) {
    return std::nullopt;
  }
  // What a trial starts is no worker, and must not get hold of the sockets.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): this is the start of `main`.
  ::unsetenv(detail::worker_variable);
  if (role == detail::agent_role) {
    return detail::run_agent();
  }
  if (::fcntl(detail::worker_channel_descriptor, F_SETFD, FD_CLOEXEC) != 0 ||
      ::fcntl(detail::worker_stops_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
    return std::nullopt;
  }
  ::prctl(PR_SET_NAME, "trial-worker");
  // A crash would lose what stdio holds back from a pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  detail::outlast_first_interrupt();
  try {
    detail::serve(registry);
  } catch (const std::system_error& error) {
    // A memory limit may leave no room for a thread's stack.
    std::cerr << "the worker cannot run: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace rung
