#include "executors/programs/program_attempt.hpp"

#include <fmt/core.h>

#include <optional>
#include <stop_token>

#include "executors/attempt/supervision.hpp"
#include "executors/programs/program_launch.hpp"
#include "executors/programs/report_queue.hpp"
#include "executors/programs/restore_watch.hpp"
#include "os/process/child.hpp"
#include "os/process/child_output.hpp"
#include "os/process/countdown.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

/// How long output is still read after the program has ended, so that a `tee` can pass on the last
/// lines. There is a limit because a daemon would hold the pipes open for ever.
constexpr double seconds_to_read_after_exit = 1;
constexpr double seconds_to_exit_when_done = 5;
constexpr double seconds_to_exit_at_max_t = 60;

ChildOutput open_logs(const std::filesystem::path& trial_dir, const LogOptions& logs) {
  return {trial_dir / (logs.stdout_file.empty() ? "stdout" : logs.stdout_file),
          trial_dir / (logs.stderr_file.empty() ? "stderr" : logs.stderr_file)};
}

/// One start of a program, until it and all that it started are gone.
class ProgramAttempt {
 public:
  ProgramAttempt(const Program& program, Trial& trial, const ProgramContext& context,
                 const ProgramPlaces& places)
      : trial_(trial),
        stop_(context.stop),
        is_at_max_t_(context.is_at_max_t),
        log_(open_logs(places.trial_dir, program.logs)),
        queue_(trial, log_, places, program.patterns, context.claim),
        restore_watch_(places.restore_dir),
        child_(prepare_launch(without_inactive_arguments(program.command, program.optional,
                                                         trial.config().to_value()),
                              trial, places, context.node)) {
    context.on_start(child_.pid());
  }

  void run() {
    const std::stop_callback wake(stop_, [this] { bell_.ring(); });
    bool has_ended_by_itself = false;
    std::optional<std::string> failure;
    try {
      has_ended_by_itself = follow();
      if (!has_ended_by_itself && !is_dismissed_) {
        take_parting_checkpoint();
      } else if (is_dismissed_ && is_at_max_t_()) {
        let_finish();
      }
    } catch (const InputError& error) {
      failure = error.what();
    }
    queue_.close();
    end_child();
    if (failure) {
      throw ChildFailure(*failure + log_.last_words());
    }
    const ChildEnding& ending = *child_.ending();
    if (has_ended_by_itself && ending.seems_interrupted &&
        is_driver_interrupted_too(trial_.stop_token())) {
      has_ended_by_itself = false;
    }
    if (has_ended_by_itself ? !ending.is_success() : !is_at_max_t_() && trial_.stop_requested()) {
      throw ChildFailure(
          fmt::format("the program {}{}{}{}", ending.describe(),
                      has_ended_by_itself ? memory_limit_note(trial_.resources()) : "",
                      queue_.note_on_moves(log_.last_words()), log_.last_words()));
    }
  }

 private:
  using Answer = ReportQueue::Answer;

  /// Reports results until the program has ended and all are in, or false if it is stopped first.
  bool follow() {
    while (!child_.ending()) {
      wait_for_input({&child_.out(), &child_.err(), &child_.news(), &bell_.descriptor()});
      child_.take_news();
      const bool is_stopped = stop_.stop_requested() && !child_.ending();
      read();
      if (!report_all() || is_stopped) {
        return false;
      }
    }
    const Countdown patience(seconds_to_read_after_exit);
    while (child_.out() || child_.err()) {
      if (patience.seconds_left() <= 0) {
        child_.kill();
      }
      wait_for_input({&child_.out(), &child_.err()}, patience.seconds_left());
      if (!read() && patience.seconds_left() <= 0) {
        break;
      }
      if (!report_all()) {
        return false;
      }
    }
    queue_.finish(child_.ending()->is_success());
    if (!report_all()) {
      return false;
    }
    child_.kill();
    return true;
  }

  /// Programs that are written for batch systems save when they get SIGTERM.
  void take_parting_checkpoint() {
    const Countdown& patience = terminate();
    bool has_read = true;
    while (queue_.empty() && patience.seconds_left() > 0 && (has_read || !child_.is_gone())) {
      wait_for_input({&child_.out(), &child_.err(), &child_.news()},
                     child_.is_gone() ? 0 : patience.seconds_left());
      child_.take_news();
      has_read = read();
    }
    if (queue_.is_checkpoint_next()) {
      report_one();
    }
  }

  /// After its last epoch a script often saves its model and prints a test score. A second result
  /// shows that it trains on instead.
  void let_finish() {
    const Countdown patience(seconds_to_exit_at_max_t);
    while (!child_.ending() && !stop_.stop_requested() && queue_.size() < 2 && queue_.has_room() &&
           patience.seconds_left() > 0) {
      wait_for_input({&child_.out(), &child_.err(), &child_.news(), &bell_.descriptor()},
                     patience.seconds_left());
      child_.take_news();
      read();
    }
  }

  /// Returns how long it has to obey.
  const Countdown& terminate() {
    if (!patience_) {
      patience_.emplace(seconds_to_obey_sigterm);
      child_.terminate();
    }
    return *patience_;
  }

  /// Whether there was anything.
  bool read() {
    const std::string_view out = child_.out().read_some();
    queue_.read_out(out);
    const std::string_view err = child_.err().read_some();
    queue_.read_err(err);
    return !out.empty() || !err.empty();
  }

  /// Saving is slow, and the program runs on. What it hands over meanwhile is taken without delay,
  /// and may show that it has written over the checkpoint at hand.
  void read_ahead() {
    if (queue_.has_room()) {
      read();
    }
  }

  /// Whether the trial goes on.
  bool report_all() {
    while (!is_dismissed_ && !queue_.empty()) {
      report_one();
    }
    return !is_dismissed_;
  }

  void report_one() {
    const bool saves = queue_.is_checkpoint_next();
    if (saves) {
      read_ahead();
    }
    // Asking for the directory tells the trial that its checkpoint was loaded.
    if (restore_watch_.take_verdict()) {
      trial_.restore_dir();
    }
    const Answer answer = queue_.report_next();
    if (saves) {
      read_ahead();
    }
    is_done_ = answer == Answer::Done;
    is_dismissed_ = answer != Answer::GoOn;
  }

  void end_child() {
    if (is_done_) {
      log_until(seconds_to_exit_when_done,
                [&] { return child_.ending() || stop_.stop_requested(); });
    }
    if (child_.ending()) {
      log_until(seconds_to_read_after_exit, [&] { return child_.is_gone(); });
    } else {
      log_until(terminate().seconds_left(), [&] { return child_.is_gone(); });
    }
    child_.kill();
    log_.drain(child_);
  }

  template <class Condition>
  void log_until(double seconds, Condition is_over) {
    for (const Countdown patience(seconds); !is_over() && patience.seconds_left() > 0;) {
      wait_for_input({&child_.out(), &child_.err(), &child_.news(), &bell_.descriptor()},
                     patience.seconds_left());
      bell_.silence();
      child_.take_news();
      log_.drain(child_);
    }
  }

  Trial& trial_;
  std::stop_token stop_;
  std::function<bool()> is_at_max_t_;
  Bell bell_;
  ChildOutput log_;
  // It outlives the child, so that checkpoints are put back where nothing writes any more.
  ReportQueue queue_;
  RestoreWatch restore_watch_;
  Child child_;
  std::optional<Countdown> patience_;
  bool is_dismissed_ = false;
  bool is_done_ = false;
};

}  // namespace

Program Program::from_recipe(const Value& recipe) {
  const Config parts(recipe);
  const auto texts = [&](const char* key) { return parts.get_or(key, std::vector<std::string>()); };
  const std::vector<std::string> patterns = texts("patterns");
  return {.command = texts("command"),
          .patterns = {patterns.begin(), patterns.end()},
          .optional = {.paths = texts("optional"), .switches = texts("switches")},
          .logs = {.stdout_file = parts.get_or("stdout", ""),
                   .stderr_file = parts.get_or("stderr", "")}};
}

void run_program(const Program& program, Trial& trial, const ProgramContext& context) {
  ProgramAttempt(program, trial, context, places_of(trial, context.restore_dir)).run();
}

}  // namespace rung::detail
