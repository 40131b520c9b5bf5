// Serves a C++ environment from a fork of the trial's process.

#include <execinfo.h>
#include <stdio_ext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "rl/base/metadata.hpp"
#include "rl/simulators/workers.hpp"

namespace rung::rl::detail {
namespace {

void print_stack(int descriptor) {
  std::array<void*, 64> frames{};
  ::backtrace_symbols_fd(frames.data(), ::backtrace(frames.data(), frames.size()), descriptor);
}

void print_stack_when_ended() {
  struct sigaction action = {};
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  action.sa_handler = [](int signal) {
    print_stack(STDERR_FILENO);
    std::raise(signal);
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGUSR1}) {
    ::sigaction(signal, &action, nullptr);
  }
}

class ForkedWorker {
 public:
  explicit ForkedWorker(const CopiesMaker& make) : make_(make) {}

  Packet answer(const Value& request) {
    try {
      if (request.is_null()) {
        step();
        return {};
      }
      Packet reply = call(required_field<std::string>(request, "call"), request);
      reply.content = Value{{"value", reply.content}};
      return reply;
    } catch (const InputError& error) {
      return {Value{{"refused", error.what()}}};
    } catch (const std::exception& error) {
      return {Value{{"failed", error.what()}}};
    }
  }

 private:
  Packet call(const std::string& name, const Value& request) {
    if (name == "open") {
      environment_ = make_(required_field<std::size_t>(request, "count"));
      spaces_ = environment_->spec();
      Value description = serialize(spaces_);
      description.set("notices", spaces_.notices);
      description.set("is_alone", false);
      return {description};
    }
    if (name == "share") {
      first_ = required_field<std::size_t>(request, "first");
      count_ = required_field<std::size_t>(request, "count");
      rows_.emplace(memory_descriptor, spaces_,
                    required_field<std::size_t>(request, "columns/due/shape/0"), false);
      return {};
    }
    const auto copy = required_field<std::size_t>(request, "copy");
    if (name == "reset") {
      std::ranges::fill(rows_->observation(copy), std::nanf(""));
      environment_->reset(copy - first_, random_from(required_field(request, "seed")).state(),
                          rows_->observation(copy));
    } else if (name == "restore") {
      environment_->restore(copy - first_, required_field(request, "state"));
    } else if (name == "save") {
      return {environment_->save(copy - first_)};
    } else {
      const Image image = environment_->render(copy - first_);
      return {serialize(ImageShape{image.height, image.width, image.channels}),
              {image.pixels.begin(), image.pixels.end()}};
    }
    return {};
  }

  void step() {
    std::vector<std::size_t> due;
    std::vector<float> actions;
    for (std::size_t own = 0; own < count_; ++own) {
      if (rows_->is_due(first_ + own) != 0) {
        due.push_back(own);
        std::ranges::copy(rows_->action(first_ + own), std::back_inserter(actions));
      }
    }
    const std::size_t size = spaces_.observations.size();
    std::vector<float> observations(due.size() * size, std::nanf(""));
    std::vector<Outcome> outcomes(due.size());
    environment_->step(due, actions, observations, outcomes);
    for (std::size_t row = 0; row < due.size(); ++row) {
      std::copy_n(&observations[row * size], size, rows_->observation(first_ + due[row]).begin());
      rows_->set_outcome(first_ + due[row], outcomes[row]);
    }
  }

  const CopiesMaker& make_;
  std::unique_ptr<VectorEnvironment> environment_;
  EnvironmentSpec spaces_;
  std::optional<SharedRows> rows_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
};

}  // namespace

std::unique_ptr<Simulator> start_forked_worker(Simulator::Options options,
                                               const CopiesMaker& make) {
  // The first backtrace loads libgcc, which is safe neither in a fork nor in a signal handler.
  print_stack(-1);
  const auto serve = [&] {
    // What the driver has yet to flush must not be printed twice.
    ::__fpurge(stdout);
    print_stack_when_ended();
    ForkedWorker worker(make);
    while (const std::optional<Packet> request = receive_packet(channel_descriptor)) {
      const Packet answer = worker.answer(request->content);
      std::fflush(stdout);
      send_packet(channel_descriptor, answer);
    }
  };
  return std::make_unique<Simulator>(std::move(options),
                                     rung::detail::ChildOptions{.function = serve});
}

}  // namespace rung::rl::detail
