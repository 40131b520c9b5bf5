#include "executors/slurm/remote_worker.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text/strings.hpp"
#include "executors/slurm/agent_protocol.hpp"

namespace rung::detail {

RemoteWorker::RemoteWorker(ChildOptions srun, const SharedToken& token, double lease_seconds)
    : lease_seconds_(lease_seconds) {
  DescriptorPair input = make_socket_pair();
  // Towards a dead node, srun stops reading.
  const timeval limit{static_cast<time_t>(std::ceil(lease_seconds)), 0};
  ::setsockopt(input.ours.number(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
  srun.input_descriptor = input.theirs.number();
  srun_.emplace(srun);
  orders_.emplace(std::move(input.ours));
  news_.emplace(std::move(srun_->out()));
  order(message_of(Frame::Welcome, lease_seconds, std::filesystem::current_path().string(),
                   token.file.string(), token.text));
}

void RemoteWorker::order(const Value& frame) {
  const std::scoped_lock lock(orders_mutex_);
  orders_->send(frame);
}

void RemoteWorker::beat() {
  const std::unique_lock lock(orders_mutex_, std::try_to_lock);
  if (!lock) {
    return;
  }
  pollfd room{.fd = orders_->descriptor().number(), .events = POLLOUT, .revents = 0};
  if (::poll(&room, 1, 0) > 0) {
    orders_->send(message_of(Frame::Beat));
  }
}

void RemoteWorker::dismiss() {
  const std::scoped_lock lock(orders_mutex_);
  orders_->close();
}

void RemoteWorker::see_off(double patience_seconds) {
  for (const Countdown patience(patience_seconds);
       !srun_->ending() && patience.seconds_left() > 0;) {
    read(patience.seconds_left());
  }
  srun_->kill();
}

std::string RemoteWorker::last_words() {
  remarks_.drain(*srun_);
  return remarks_.last_words();
}

bool RemoteWorker::read(double seconds) {
  const unsigned ready =
      wait_for_input({&news_->descriptor(), &srun_->err(), &srun_->news()}, seconds);
  if ((ready & 0b010U) != 0) {
    remarks_.write_err(srun_->err().read_some());
  }
  // What the agent said before srun ended comes first.
  if ((ready & 0b001U) != 0) {
    news_->read();
  } else if ((ready & 0b100U) != 0) {
    srun_->take_news();
  }
  return (ready & 0b001U) != 0;
}

std::optional<Value> RemoteWorker::next_frame(const Countdown& patience) {
  Countdown silence(lease_seconds_);
  for (bool has_looked = false;; has_looked = true) {
    is_past_mark_ = is_past_mark_ || news_->skip_past(agent_mark);
    try {
      if (std::optional<Value> frame = is_past_mark_ ? news_->take() : std::nullopt) {
        return frame;
      }
    } catch (const InputError&) {
      throw AgentLost("srun garbled its output");
    }
    // srun exits with 0 when it loses a node, so no ending of its own means that all is well.
    if (const std::optional<ChildEnding>& ending = srun_->ending()) {
      throw AgentLost("srun " + ending->describe());
    }
    if (has_looked && patience.seconds_left() <= 0) {
      return std::nullopt;
    }
    if (read(std::min(patience.seconds_left(), silence.seconds_left()))) {
      silence = Countdown(lease_seconds_);
    } else if (silence.seconds_left() <= 0) {
      throw AgentLost(fmt::format("it has been silent for {} s", significant(lease_seconds_, 6)));
    }
  }
}

bool RemoteWorker::await_greeting(double seconds) {
  const std::optional<Value> greeting = next_frame(Countdown(seconds));
  if (greeting) {
    site_ = {.node = item_of(*greeting, 1).text(),
             .address = item_of(*greeting, 2).text(),
             .step = item_of(*greeting, 3).text(),
             .fault = item_of(*greeting, 4).text(),
             .devices = item_of(*greeting, 5).text()};
  }
  return greeting.has_value();
}

std::optional<Value> RemoteWorker::receive(ChildOutput& output,
                                           std::optional<double> timeout_seconds) {
  const Countdown patience(timeout_seconds.value_or(1e15));
  while (const std::optional<Value> frame = next_frame(patience)) {
    switch (kind_of_frame(*frame)) {
      case Frame::Pass: return item_of(*frame, 1);
      case Frame::Spawned: pid_ = item_of(*frame, 1).as<std::int64_t>(); break;
      case Frame::Printed:
        item_of(*frame, 1).as<bool>() ? output.write_err(item_of(*frame, 2).text())
                                      : output.write_out(item_of(*frame, 2).text());
        // A worker that never stops printing must still time out.
        if (patience.seconds_left() <= 0) {
          return std::nullopt;
        }
        break;
      case Frame::Garbled: throw InputError("the worker's message is garbled");
      case Frame::Ended:
        ending_ = {.signal = item_of(*frame, 1).as<int>(), .status = item_of(*frame, 2).as<int>()};
        return std::nullopt;
      case Frame::Leaving: has_left_ = true; throw AgentLost("Slurm has ended its step");
      default: break;
    }
  }
  return std::nullopt;
}

void RemoteWorker::catch_up() {
  ChildOutput output;
  try {
    receive(output, 0);
  } catch (const InputError&) {
    kill(output);
  }
}

bool RemoteWorker::prepare(const Resources& resources, const std::vector<int>& gpus, int node) {
  if (!ending_ && gpus == gpus_) {
    return false;
  }
  ChildOutput output;
  kill(output);
  ending_.reset();
  gpus_ = gpus;
  order(message_of(Frame::Spawn, resources.cpu, resources.memory_bytes, gpus, node));
  return true;
}

void RemoteWorker::send(const Value& message) { order(message_of(Frame::Pass, message)); }

void RemoteWorker::request_stop(std::int64_t serial) { order(message_of(Frame::Stop, serial)); }

void RemoteWorker::kill(ChildOutput& output) {
  if (!ending_) {
    order(message_of(Frame::Kill));
  }
  while (!ending_) {
    try {
      receive(output, std::nullopt);
    } catch (const InputError&) {
      continue;
    }
  }
}

}  // namespace rung::detail
