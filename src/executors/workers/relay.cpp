#include "executors/workers/relay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "core/base/config_access.hpp"
#include "core/base/result_access.hpp"
#include "core/base/trainable_access.hpp"
#include "core/text/strings.hpp"
#include "executors/attempt/supervision.hpp"
#include "executors/workers/protocol.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

/// Workers cannot run at all, so retrying is of no use.
class NoWorkers : public Error {
 public:
  using Error::Error;
};

/// The driver's side of one attempt in a worker.
class Relay {
 public:
  Relay(Attempt& attempt, Session& session, Worker& worker, ChildOutput& output)
      : attempt_(attempt), session_(session), worker_(worker), output_(output) {}

  void await_hello() {
    if (!next_message(Grace::Work::Step)) {
      const std::optional<ChildEnding> ending = worker_.ending();
      if (!ending || ending->signal != 0) {
        lose_worker();
      }
      throw NoWorkers(fmt::format("a worker {} before rung::worker_main was ready{}{}",
                                  ending->describe(), memory_note(), last_words()));
    }
  }

  void run() {
    const StartOrder start = start_order();
    worker_.send(message_of(Message::Start, start.to_value()));
    const std::stop_callback pass_on(attempt_.stop_token(),
                                     [&] { worker_.request_stop(start.serial); });
    Value message = hear(Grace::Work::Step);
    for (; kind_of(message) == Message::Report; message = hear(Grace::Work::Step)) {
      const bool goes_on = report(message);
      if (loss_) {
        std::rethrow_exception(loss_);
      }
      is_dismissed_ = !goes_on;
      worker_.send(
          message_of(Message::Verdict, goes_on, attempt_.iteration(), attempt_.is_at_max_t()));
    }
    if (kind_of(message) == Message::Refused) {
      throw NoWorkers("a worker could not make the trainable: " + item_of(message, 1).text());
    }
    take_notes(item_of(message, 1));
    worker_.drain(output_);
    if (const Value& error = item_of(message, 2); !error.is_null()) {
      throw_encoded_error(error, memory_note() + output_.last_words());
    }
    if (const Value& returned = item_of(message, 3); !returned.is_null()) {
      attempt_.returned(Result(returned));
    }
  }

  /// Whether the trial was told to leave, with all that it had to save written.
  bool is_dismissed() const { return is_dismissed_; }

 private:
  std::string memory_note() const { return memory_limit_note(attempt_.held().resources); }

  StartOrder start_order() {
    const Experiment& experiment = session_.plan().experiment;
    Value recipe = TrainableAccess::recipe(experiment.trainable);
    recipe.set("stdout", experiment.storage.logs.stdout_file.string());
    recipe.set("stderr", experiment.storage.logs.stderr_file.string());
    return {.serial = worker_.begin_attempt(),
            .recipe = std::move(recipe),
            .spec = attempt_.spec(),
            .is_config_watched = read_observer() != nullptr};
  }

  ReadObserver* read_observer() const { return ConfigAccess::observer(attempt_.launch().config); }

  void take_notes(const Value& encoded) {
    const TrialNotes notes = TrialNotes::from_value(encoded);
    attempt_.note(notes.queries);
    if (ReadObserver* observer = read_observer()) {
      for (const std::string& path : notes.paths_read) {
        observer->on_read(path);
      }
    }
    for (const std::string& warning : notes.warnings) {
      attempt_.warn(warning);
    }
    for (const PathClaim& place : notes.claims) {
      attempt_.claim(place);
    }
  }

  bool report(const Value& message) {
    constexpr std::size_t first_key = 5;
    take_notes(item_of(message, 1));
    Result result;
    std::vector<Field>& fields = ResultAccess::reported(result);
    fields.reserve(message.items().size() / 2);
    for (std::size_t i = first_key; i < message.items().size(); i += 2) {
      fields.emplace_back(item_of(message, i).text(), item_of(message, i + 1));
    }
    if (!result.number("time_this_iter_s")) {
      result.set("time_this_iter_s", item_of(message, 2));
    }
    const bool has_saver = item_of(message, 3).as<bool>();
    const bool has_exporter = item_of(message, 4).as<bool>();
    Attempt::Next next = attempt_.reported(std::move(result), has_saver);
    if (next == Attempt::Next::Save) {
      next = attempt_.save(has_saver ? saver_for(Message::Save) : Saver(),
                           has_exporter ? saver_for(Message::Export) : Saver());
    }
    return next == Attempt::Next::Step;
  }

  Saver saver_for(Message order) {
    return [this, order](const fs::path& dir) { have_written(order, dir); };
  }

  void have_written(Message order, const fs::path& dir) {
    worker_.send(message_of(order, dir.string(), attempt_.iteration()));
    Value answer;
    try {
      answer = hear(Grace::Work::Save);
    } catch (...) {
      // `Attempt::save` does not pass this on, so `run` throws it again.
      loss_ = std::current_exception();
      errno = 0;
      throw;
    }
    // `write_checkpoint` tells a full disk by the saver's errno.
    errno = item_of(answer, 2).as<int>();
    if (!item_of(answer, 1).is_null()) {
      throw_encoded_error(item_of(answer, 1));
    }
  }

  /// The next message other than `WantDir`, which may come at any turn.
  Value hear(Grace::Work work) {
    for (const double began = session_.now();;) {
      std::optional<Value> message = next_message(work);
      if (!message) {
        lose_worker();
      }
      if (kind_of(*message) != Message::WantDir) {
        session_.grace().note(work, session_.now() - began);
        return std::move(*message);
      }
      worker_.send(message_of(Message::Dir, attempt_.dir().string()));
    }
  }

  /// Nothing if the worker has ended or the trial has timed out.
  std::optional<Value> next_message(Grace::Work work) {
    const double grace_begins =
        std::max(session_.now(), session_.plan().experiment.stop.time_budget_seconds.value_or(
                                     std::numeric_limits<double>::infinity()));
    // Other trials may show meanwhile that such work takes longer.
    const auto grace_ends = [&] { return grace_begins + session_.grace().seconds_for(work); };
    for (;;) {
      std::optional<Value> message = receive_by(std::min(attempt_.deadline(), grace_ends()));
      if (message || worker_.ending() || session_.now() >= attempt_.deadline()) {
        return message;
      }
      if (session_.now() >= grace_ends()) {
        cut_off(work);
      }
    }
  }

  [[noreturn]] void cut_off(Grace::Work work) {
    const std::string text = fmt::format(
        "the worker was killed, as it was still {} {} s after the time budget was spent",
        work == Grace::Work::Save ? "saving" : "busy",
        significant(session_.grace().seconds_for(work), 3));
    const std::string words = last_words();
    if (!is_dismissed_) {
      const Launch& launch = attempt_.launch();
      session_.warn(fmt::format("cut off {} {}", launch.name, launch.attempt),
                    fmt::format("in trial {}, {}; its results and checkpoints so far are kept, and "
                                "a larger budget_grace allows longer",
                                launch.name, text));
      // That puts the trial back in the queue, where the spent budget ends it.
      attempt_.lost();
    }
    throw ChildFailure(text + words);
  }

  std::optional<Value> receive_by(double deadline) {
    try {
      return worker_.receive(
          output_, std::isinf(deadline) ? std::nullopt : std::optional(deadline - session_.now()));
    } catch (const InputError&) {
      throw ChildFailure(
          fmt::format("the worker sent a garbled message: the trial has written to "
                      "descriptor {}, or corrupted its memory{}",
                      worker_channel_descriptor, last_words()));
    }
  }

  std::string last_words() {
    worker_.kill(output_);
    return output_.last_words();
  }

  [[noreturn]] void lose_worker() {
    const bool was_alive = !worker_.ending();
    const std::string words = last_words();
    const ChildEnding ending = worker_.ending().value_or(ChildEnding());
    std::string text = "the worker " + ending.describe();
    // Dying of a signal that also stops the run counts as obeying the stop request.
    attempt_.note({.may_heed_stop = ending.seems_interrupted});
    const bool is_excused =
        ending.seems_interrupted && is_driver_interrupted_too(attempt_.stop_token());
    if (!is_excused && !was_alive) {
      text += ending.signal == SIGKILL ? ", as happens when memory runs out" : "";
      text += memory_note();
    }
    throw ChildFailure(text + words);
  }

  Attempt& attempt_;
  Session& session_;
  Worker& worker_;
  ChildOutput& output_;
  std::exception_ptr loss_;
  bool is_dismissed_ = false;
};

fs::path output_path(Attempt& attempt, const fs::path& file) {
  return file.empty() ? fs::path() : attempt.dir() / file;
}

}  // namespace

bool relay_attempt(Attempt& attempt, Session& session, Worker& worker, bool is_new) {
  const LogOptions& logs = session.plan().experiment.storage.logs;
  try {
    ChildOutput output(output_path(attempt, logs.stdout_file),
                       output_path(attempt, logs.stderr_file));
    Relay relay(attempt, session, worker, output);
    if (is_new) {
      relay.await_hello();
    }
    attempt.set_pid(worker.pid());
    try {
      relay.run();
      return true;
    } catch (const ChildFailure& failure) {
      if (!relay.is_dismissed()) {
        throw;
      }
      session.warn("lost in clean-up", fmt::format("after the last step of trial {}, {}",
                                                   attempt.launch().name, failure.what()));
    }
  } catch (const NoWorkers&) {
    attempt.abort_run(std::current_exception());
  } catch (const StorageError&) {
    attempt.abort_run(std::current_exception());
  }
  return false;
}

}  // namespace rung::detail
