#include "executors/workers/worker_process.hpp"

#include <cstdlib>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "executors/workers/protocol.hpp"
#include "os/process/countdown.hpp"
#include "rung/error.hpp"

namespace rung::detail {

std::vector<std::string> own_arguments() {
  std::vector<std::string> arguments;
  std::ifstream file("/proc/self/cmdline");
  for (std::string argument; std::getline(file, argument, '\0');) {
    arguments.push_back(argument);
  }
  return arguments;
}

void refuse_if_worker() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): rung never sets a driver's environment.
  if (std::getenv(worker_variable) != nullptr) {
    throw InputError(
        "this process was started as a worker, but runs an experiment; call rung::worker_main "
        "before that");
  }
}

WorkerProcess::WorkerProcess(ChildOptions confinement) {
  DescriptorPair channel = make_socket_pair();
  DescriptorPair stops = make_socket_pair();
  // The link leads to the running program even after its file has been rebuilt.
  confinement.file = "/proc/self/exe";
  if (confinement.arguments.empty()) {
    confinement.arguments = own_arguments();
  }
  confinement.variables[worker_variable] = "1";
  confinement.extra_descriptors = {channel.theirs.number(), stops.theirs.number()};
  child_.emplace(confinement);
  channel_.emplace(std::move(channel.ours));
  stops_.emplace(std::move(stops.ours));
}

bool WorkerProcess::is_alive() {
  // Between attempts it says nothing, so anything to read is the end of the socket.
  return wait_for_input({&channel_->descriptor(), &child_->news()}, 0) == 0;
}

bool WorkerProcess::attend(ChildOutput& output, std::optional<double> timeout_seconds,
                           const Descriptor& interruption) {
  const unsigned ready = wait_for_input(
      {&channel_->descriptor(), &child_->out(), &child_->err(), &child_->news(), &interruption},
      timeout_seconds);
  if ((ready & 0b0010U) != 0) {
    output.write_out(child_->out().read_some());
  }
  if ((ready & 0b0100U) != 0) {
    output.write_err(child_->err().read_some());
  }
  // The worker's last messages are read before the news of its end.
  if ((ready & 0b0001U) != 0) {
    channel_->read();
  } else if ((ready & 0b1000U) != 0) {
    child_->take_news();
  }
  return (ready & 0b10000U) == 0;
}

std::optional<Value> WorkerProcess::receive_until(ChildOutput& output,
                                                  std::optional<double> timeout_seconds,
                                                  const Descriptor& interruption) {
  const Countdown countdown(timeout_seconds.value_or(0));
  std::optional<Value> message = channel_->take();
  for (bool goes_on = true; goes_on && !message && !child_->ending() &&
                            (!timeout_seconds || countdown.seconds_left() > 0);) {
    goes_on =
        attend(output, timeout_seconds ? std::optional(countdown.seconds_left()) : std::nullopt,
               interruption);
    message = channel_->take();
  }
  return message;
}

void WorkerProcess::kill(ChildOutput& output) {
  child_->kill();
  output.drain(*child_);
}

void WorkerProcess::see_off(double patience_seconds) {
  ChildOutput output;
  receive(output, patience_seconds);
  kill(output);
}

}  // namespace rung::detail
