#include "executors/workers/remote_trial.hpp"

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <mutex>
#include <set>
#include <utility>

#include "core/base/config_access.hpp"
#include "core/base/result_access.hpp"
#include "os/files/files.hpp"
#include "os/machine/origin.hpp"
#include "rung/error.hpp"

namespace rung::detail {

/// The paths that have been read from a config, each once. Any thread may use it.
class ReadLog final : public ReadObserver {
 public:
  void on_read(std::string_view path) override {
    const std::scoped_lock lock(mutex_);
    if (!seen_.contains(path)) {
      unsent_.push_back(*seen_.emplace(path).first);
    }
  }

  std::vector<std::string> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(unsent_, {});
  }

 private:
  std::mutex mutex_;
  std::set<std::string, std::less<>> seen_;
  std::vector<std::string> unsent_;
};

RemoteTrial::RemoteTrial(AttemptSpec given, std::stop_token stop, Channel& channel,
                         std::shared_ptr<ReadLog> reads)
    : TrialBase(std::move(given), std::move(stop)), channel_(channel), reads_(std::move(reads)) {}

void RemoteTrial::run(const Body& body, StartOrder start, Channel& channel, std::stop_token stop) {
  std::shared_ptr<ReadLog> reads;
  if (start.is_config_watched) {
    reads = std::make_shared<ReadLog>();
    start.spec.config = ConfigAccess::observed(start.spec.config, reads);
  }
  RemoteTrial trial(std::move(start.spec), std::move(stop), channel, std::move(reads));
  Value error;
  try {
    body(trial);
  } catch (...) {
    error = encode_error(std::current_exception());
  }
  // Buffered output would otherwise end up in the next trial's log.
  std::cout.flush();
  std::clog.flush();
  std::fflush(stdout);
  channel.send(
      message_of(Message::Finished, trial.take_notes(), std::move(error), trial.returned_));
}

const std::filesystem::path& RemoteTrial::dir() {
  if (dir_.empty()) {
    channel_.send(message_of(Message::WantDir));
    dir_ = item_of(hear(), 1).text();
  }
  return dir_;
}

void RemoteTrial::warn(std::string text) { notes_.warnings.push_back(std::move(text)); }

void RemoteTrial::claim(const PathClaim& place) {
  // A path on a local disk, such as /tmp, is a different place on each node.
  const std::filesystem::path parent = std::filesystem::path(place.place).parent_path();
  std::error_code absent;
  const bool is_shared = !parent.empty() && (!exists(parent, absent) || is_on_network(parent));
  PathClaim& noted = notes_.claims.emplace_back(place);
  if (!is_shared) {
    noted.place.insert(0, this_origin().hostname + ':');
  }
}

bool RemoteTrial::send_step(Result result, const Saver& save, const Saver& export_model) {
  const double seconds = std::chrono::duration<double>(Clock::now() - step_began_).count();
  Value::List items = message_items(Message::Report, take_notes(), seconds, static_cast<bool>(save),
                                    static_cast<bool>(export_model));
  items.reserve(items.size() + (2 * result.reported().size()));
  for (Field& field : ResultAccess::reported(result)) {
    items.emplace_back(std::move(field.key));
    items.push_back(std::move(field.value));
  }
  channel_.send(Value::list(std::move(items)));
  for (;;) {
    const Value answer = hear();
    set_iteration(item_of(answer, 2).as<std::int64_t>());
    if (kind_of(answer) == Message::Verdict) {
      reset_step_clock();
      is_at_max_t_ = item_of(answer, 3).as<bool>();
      return item_of(answer, 1).as<bool>();
    }
    write(kind_of(answer) == Message::Save ? save : export_model, item_of(answer, 1).text());
  }
}

void RemoteTrial::send_returned(Result result) {
  returned_ = Value::map(std::move(ResultAccess::reported(result)));
}

void RemoteTrial::write(const Saver& saver, const std::filesystem::path& into) {
  Value error;
  int cause = 0;
  try {
    errno = 0;
    saver(into);
    cause = errno;
  } catch (...) {
    cause = errno;
    error = encode_error(std::current_exception());
  }
  channel_.send(message_of(Message::Written, std::move(error), cause));
}

Value RemoteTrial::hear() {
  std::optional<Value> answer = channel_.receive();
  if (!answer) {
    throw Error("the driver is gone");
  }
  return std::move(*answer);
}

Value RemoteTrial::take_notes() {
  notes_.queries = queries();
  if (reads_) {
    notes_.paths_read = reads_->take();
  }
  return std::exchange(notes_, {}).to_value();
}

}  // namespace rung::detail
