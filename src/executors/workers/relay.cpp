#include "executors/workers/relay.hpp"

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
  Relay(Trial& trial, Session& session, const Ticket& ticket, Worker& worker, ChildOutput& output)
      : trial_(trial), session_(session), ticket_(ticket), worker_(worker), output_(output) {}

  void await_hello() {
    if (!next_message(Grace::Work::Step)) {
      const std::optional<ChildEnding> ending = worker_.ending();
      if (!ending || ending->signal != 0) {
        lose_worker();
      }
      throw NoWorkers("a worker " + ending->describe() + " before rung::worker_main was ready" +
                      memory_limit_note(trial_.resources()) + last_words());
    }
  }

  void run() {
    const Errand errand = make_errand();
    worker_.send(message_of(Message::Start, errand.to_value()));
    const std::stop_callback pass_on(ticket_.stop.get_token(),
                                     [&] { worker_.request_stop(errand.serial); });
    Value message = hear(Grace::Work::Step);
    for (; kind_of(message) == Message::Report; message = hear(Grace::Work::Step)) {
      const bool goes_on = report(message);
      if (loss_) {
        std::rethrow_exception(loss_);
      }
      is_dismissed_ = !goes_on;
      worker_.send(message_of(Message::Verdict, goes_on, iteration()));
    }
    if (kind_of(message) == Message::Refused) {
      throw NoWorkers("a worker could not make the trainable: " + item_of(message, 1).text());
    }
    mirror(item_of(message, 1));
    worker_.drain(output_);
    if (const Value& mishap = item_of(message, 2); !mishap.is_null()) {
      throw_mishap(mishap, memory_limit_note(trial_.resources()) + output_.last_words());
    }
    if (const Value& returned = item_of(message, 3); !returned.is_null()) {
      trial_.deliver_returned(Result(returned));
    }
  }

  /// Whether the trial was told to leave, with all that it had to save written.
  bool is_dismissed() const { return is_dismissed_; }

 private:
  // It is read from the ticket, since asking the trial would count as the trainable's asking.
  std::int64_t iteration() const { return ticket_.stamper.totals().iteration; }

  Errand make_errand() {
    const Experiment& experiment = session_.plan().experiment;
    Value recipe = TrainableAccess::recipe(experiment.trainable);
    recipe.set("stdout", experiment.storage.logs.stdout_file.string());
    recipe.set("stderr", experiment.storage.logs.stderr_file.string());
    return {.serial = worker_.begin_attempt(),
            .recipe = std::move(recipe),
            .id = trial_.id(),
            .name = trial_.name(),
            .config = trial_.config(),
            .is_watched = ConfigAccess::observer(trial_.config()) != nullptr,
            .objective = trial_.objective(),
            .seed = trial_.seed(),
            .attempt = trial_.attempt(),
            .iteration = iteration(),
            .resources = trial_.resources(),
            .num_gpus = static_cast<int>(trial_.gpus().size()),
            .restore_dir = ticket_.launch.restore_dir};
  }

  void mirror(const Value& told) {
    const Awareness awareness = Awareness::from_value(told);
    if (awareness.knows_where_it_is) {
      trial_.restore_dir();
    }
    if (awareness.may_heed_stop) {
      trial_.stop_token();
    }
    if (ReadObserver* observer = ConfigAccess::observer(trial_.config())) {
      for (const std::string& path : awareness.paths_read) {
        observer->on_read(path);
      }
    }
    for (const std::string& warning : awareness.warnings) {
      trial_.warn(warning);
    }
    for (const std::vector<std::string>& claim : awareness.claims) {
      dynamic_cast<ProgramHost&>(trial_).claim(
          {.place = claim.at(0), .shown = claim.at(1), .version = claim.at(2)});
    }
  }

  bool report(const Value& message) {
    constexpr std::size_t first_key = 5;
    mirror(item_of(message, 1));
    Result result;
    std::vector<Field>& fields = ResultAccess::reported(result);
    fields.reserve(message.items().size() / 2);
    for (std::size_t i = first_key; i < message.items().size(); i += 2) {
      fields.emplace_back(item_of(message, i).text(), item_of(message, i + 1));
    }
    if (!result.number("time_this_iter_s")) {
      result.set("time_this_iter_s", item_of(message, 2));
    }
    const Saver save = [this](const fs::path& dir) { have_written(Message::Save, dir); };
    const Saver export_model = [this](const fs::path& dir) { have_written(Message::Export, dir); };
    const Saver none;
    return trial_.report(std::move(result), item_of(message, 3).as<bool>() ? save : none,
                         item_of(message, 4).as<bool>() ? export_model : none);
  }

  void have_written(Message order, const fs::path& dir) {
    worker_.send(message_of(order, dir.string(), iteration()));
    Value answer;
    try {
      answer = hear(Grace::Work::Save);
    } catch (...) {
      // `Trial::report` keeps what a saver throws to itself.
      loss_ = std::current_exception();
      errno = 0;
      throw;
    }
    // That is how a full disk shows.
    errno = item_of(answer, 2).as<int>();
    if (!item_of(answer, 1).is_null()) {
      throw_mishap(item_of(answer, 1));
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
      worker_.send(message_of(Message::Dir, trial_.dir().string()));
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
      std::optional<Value> message = receive_by(std::min(ticket_.deadline, grace_ends()));
      if (message || worker_.ending() || session_.now() >= ticket_.deadline) {
        return message;
      }
      if (session_.now() >= grace_ends()) {
        cut_off(work);
      }
    }
  }

  [[noreturn]] void cut_off(Grace::Work work) {
    const std::string text = std::string("the worker was killed, as it was still ") +
                             (work == Grace::Work::Save ? "saving " : "busy ") +
                             significant(session_.grace().seconds_for(work), 3) +
                             " s after the time budget was spent";
    const std::string words = last_words();
    if (!is_dismissed_) {
      auto& supervision = dynamic_cast<Supervision&>(trial_);
      supervision.warn_of("cut off " + trial_.name() + ' ' + std::to_string(trial_.attempt()),
                          "in trial " + trial_.name() + ", " + text +
                              "; its results and checkpoints so far are kept, and a larger "
                              "budget_grace allows longer");
      // The spent budget ends a trial that is back in the queue.
      supervision.lose();
    }
    throw ChildFailure(text + words);
  }

  std::optional<Value> receive_by(double deadline) {
    try {
      return worker_.receive(
          output_, std::isinf(deadline) ? std::nullopt : std::optional(deadline - session_.now()));
    } catch (const InputError&) {
      throw ChildFailure("the worker sent a garbled message: the trial has written to descriptor " +
                         std::to_string(worker_channel_descriptor) + ", or corrupted its memory" +
                         last_words());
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
    const bool is_excused = ending.seems_interrupted && is_driver_interrupted_too(trial_);
    if (!is_excused && !was_alive) {
      text += ending.signal == SIGKILL ? ", as happens when memory runs out" : "";
      text += memory_limit_note(trial_.resources());
    }
    throw ChildFailure(text + words);
  }

  Trial& trial_;
  Session& session_;
  const Ticket& ticket_;
  Worker& worker_;
  ChildOutput& output_;
  std::exception_ptr loss_;
  bool is_dismissed_ = false;
};

fs::path output_path(Trial& trial, const fs::path& file) {
  return file.empty() ? fs::path() : trial.dir() / file;
}

}  // namespace

bool relay_attempt(Trial& trial, Session& session, const Ticket& ticket, Worker& worker,
                   bool is_new) {
  auto& supervision = dynamic_cast<Supervision&>(trial);
  try {
    ChildOutput output(output_path(trial, supervision.logs().stdout_file),
                       output_path(trial, supervision.logs().stderr_file));
    Relay relay(trial, session, ticket, worker, output);
    if (is_new) {
      relay.await_hello();
    }
    supervision.set_pid(worker.pid());
    try {
      relay.run();
      return true;
    } catch (const ChildFailure& failure) {
      if (!relay.is_dismissed()) {
        throw;
      }
      supervision.warn_of("lost in clean-up",
                          "after the last step of trial " + trial.name() + ", " + failure.what());
    }
  } catch (const NoWorkers&) {
    supervision.give_up(std::current_exception());
  } catch (const StorageError&) {
    supervision.give_up(std::current_exception());
  }
  return false;
}

}  // namespace rung::detail
