#include "rl/simulators/simulator.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <utility>

namespace rung::rl::detail {
namespace {

std::string end_of_log(int file) {
  constexpr off_t most_bytes = 4096;
  struct stat facts = {};
  ::fstat(file, &facts);
  const off_t size = std::min(facts.st_size, most_bytes);
  std::string text(static_cast<std::size_t>(size), '\0');
  const ssize_t count = ::pread(file, text.data(), text.size(), facts.st_size - size);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  text.erase(text.find_last_not_of('\n') + 1);
  return text.empty() ? "" : "; its output ends with:\n" + text;
}

}  // namespace

Simulator::Simulator(Options options, rung::detail::ChildOptions process)
    : options_(std::move(options)) {
  rung::detail::DescriptorPair sockets = rung::detail::make_socket_pair();
  channel_ = std::move(sockets.ours);
  const double seconds = std::floor(options_.timeout_seconds);
  const timeval limit{static_cast<time_t>(seconds),
                      static_cast<suseconds_t>((options_.timeout_seconds - seconds) * 1e6)};
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(channel_.number(), SOL_SOCKET, direction, &limit, sizeof(limit));
  }

  process.extra_descriptors = {sockets.theirs.number(), options_.memory_file};
  process.output_descriptor = options_.log_file;
  // After a signal to the whole job, the trial still needs its environments for a checkpoint.
  process.is_helper = true;
  child_ = std::make_unique<rung::detail::Child>(process);
}

Simulator::~Simulator() {
  request_exit();
  wait_briefly_for_exit();
}

void Simulator::request_exit() const { ::shutdown(channel_.number(), SHUT_WR); }

void Simulator::wait_briefly_for_exit() {
  if (!child_->ending()) {
    rung::detail::wait_for_input({&child_->news()}, 1.0);
  }
}

void Simulator::throw_no_answer(bool has_timed_out) {
  child_->take_news();
  const bool is_stuck = has_timed_out && !child_->ending();
  if (is_stuck) {
    // Both kinds of worker print their stack on this signal, and then die.
    ::kill(static_cast<pid_t>(child_->pid()), SIGUSR1);
    wait_briefly_for_exit();
  }
  child_->kill();
  const std::string cause =
      is_stuck ? "gave no answer within its env_timeout_s of " + to_string(options_.timeout_seconds)
               : child_->ending()->describe();
  throw Error(fmt::format("the simulator of '{}' {}{}", options_.env, cause,
                          end_of_log(options_.log_file)));
}

Packet Simulator::await() {
  std::optional<Packet> answer = receive_packet(channel_.number());
  if (!answer) {
    throw_no_answer(errno == EAGAIN);
  }
  if (answer->content.is_null()) {
    return {};
  }
  const auto& [kind, content] = answer->content.fields().at(0);
  if (kind == "value") {
    return {content, std::move(answer->bytes)};
  }
  const std::string subject = fmt::format("the environment '{}'", options_.env);
  if (kind == "unfit") {
    throw UnfitPython(fmt::format("{} cannot be made: {}", subject, content.text()));
  }
  if (kind == "missing") {
    throw MissingPackage(fmt::format("{} cannot be made: {}", subject, content.text()));
  }
  if (kind == "unknown") {
    throw EnvironmentNotFound(fmt::format("{} cannot be used: {}", subject, content.text()));
  }
  if (kind == "refused") {
    throw InputError(fmt::format("{} cannot be used: {}", subject, content.text()));
  }
  throw Error(fmt::format("{} failed: {}", subject, content.text()));
}

}  // namespace rung::rl::detail
