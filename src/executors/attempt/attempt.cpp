#include "executors/attempt/attempt.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

#include "core/base/not_overridden.hpp"
#include "core/base/refusals.hpp"
#include "core/base/result_access.hpp"
#include "core/text/strings.hpp"
#include "executors/attempt/supervision.hpp"
#include "os/files/files.hpp"
#include "os/machine/origin.hpp"
#include "output/logs/media_log.hpp"
#include "output/media/data_url.hpp"
#include "storage/checkpoints/checkpoint_files.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

/// A `StorageError` that a saver throws is about some store of its own, and must not end the run.
Saver contained(const Saver& save) {
  return [&save](const fs::path& dir) {
    try {
      save(dir);
    } catch (const StorageError& error) {
      throw Error(error.what());
    }
  };
}

/// The driver's `Trial`: of a trainable that runs in this process, or of its stand-in.
class Attempt final : public Trial, public Supervision, public ProgramHost {
 public:
  Attempt(Session& session, Ticket& ticket, const Grant& grant, PathClaims& claims)
      : session_(session),
        experiment_(session.plan().experiment),
        ticket_(ticket),
        launch_(ticket.launch),
        grant_(grant),
        claims_(claims),
        step_began_(session.now()) {}

  TrialId id() const override { return launch_.trial; }
  const std::string& name() const override { return launch_.name; }
  const Config& config() const override { return launch_.config; }
  const Objective& objective() const override { return experiment_.objective; }
  std::uint32_t seed() const override { return launch_.seed; }
  int attempt() const override { return launch_.attempt; }

  const Resources& resources() const override { return grant_.resources; }
  const std::vector<int>& gpus() const override { return grant_.gpus; }

  const LogOptions& logs() const override { return experiment_.storage.logs; }
  int node() const override { return grant_.node; }
  void set_pid(std::int64_t pid) override { ticket_.stamper.set_pid(pid); }
  void set_host(std::string name, std::string address) override {
    where_ = "on " + name + ": ";
    ticket_.stamper.set_host(std::move(name), std::move(address));
  }
  void lose() override { is_lost_ = true; }
  std::stop_token quiet_stop_token() const override { return ticket_.stop.get_token(); }

  void warn(std::string text) override { warn_of("trial " + text, text); }

  void warn_of(std::string subject, std::string text) override {
    session_.transact([&](Controller& controller, const Ledger& /*ledger*/) {
      controller.warn({.subject = std::move(subject), .text = std::move(text)});
    });
  }

  void give_up(std::exception_ptr error) override {
    session_.abort(std::move(error));
    has_given_up_ = is_dismissed_ = true;
  }

  void reset_step_clock() override { step_began_ = session_.now(); }

  // A trial with no other state may carry on from its iteration alone.
  std::int64_t iteration() const override {
    knows_where_it_is_ = true;
    return ticket_.stamper.totals().iteration;
  }

  const std::optional<fs::path>& restore_dir() const override {
    knows_where_it_is_ = true;
    return launch_.restore_dir;
  }

  const std::optional<fs::path>& quiet_restore_dir() const override { return launch_.restore_dir; }

  void claim(const PathClaim& claim) override { claims_.add(session_, id(), claim); }

  const fs::path& dir() override {
    if (dir_.empty()) {
      try {
        dir_ = session_.make_trial_dir(ticket_);
      } catch (const StorageError&) {
        give_up(std::current_exception());
        throw;
      }
    }
    return dir_;
  }

  bool stop_requested() const override {
    const bool is_requested = ticket_.stop.stop_requested();
    if (is_requested) {
      may_heed_stop_ = true;
    }
    return is_requested;
  }

  std::stop_token stop_token() const override {
    may_heed_stop_ = true;
    return ticket_.stop.get_token();
  }

  void deliver_returned(Result result) override {
    if (!is_dismissed_) {
      const bool has_stepped = has_reported_ || launch_.checkpoint;
      deliver(has_stepped ? at_iteration(std::move(result), ticket_.stamper.totals().iteration)
                          : std::move(result),
              {}, {});
      return;
    }
    if (failure_ || has_given_up_ || has_dropped_step_ || !has_reported_) {
      return;
    }
    try {
      // Here a bad result can still fail the attempt alone.
      Result tried = result;
      Stamper(ticket_.stamper).stamp(tried, 0, 0);
      move_images_to_files(tried, [this] { return dir(); }, logs().tensorboard);
      ResultAccess::reported(returned_.emplace()) = tried.reported();
    } catch (const StorageError&) {
      give_up(std::current_exception());
    } catch (...) {
      failure_ = describe(std::current_exception());
    }
  }

  void run(const AttemptBody& body) {
    const bool is_program = session_.plan().abilities.is_program;
    if (is_program) {
      claims_.begin_attempt(session_, id(), experiment_.name + '/' + name());
    }
    follow(body);
    if (is_program) {
      claims_.end_attempt(session_, id());
    }
    session_.hand_in(ticket_);
    bool is_finished = false;
    session_.transact([&](Controller& controller, const Ledger& ledger) {
      if (!controller.fail_if_disqualified(id())) {
        tell_ending(controller, ledger);
      }
      is_finished = ledger.trial(id()).is_finished();
    });
    if (is_program && is_finished) {
      claims_.end_trial(session_, id());
    }
  }

 private:
  void follow(const AttemptBody& body) {
    std::string how_child_ended;
    try {
      body(*this);
    } catch (const ChildFailure& failure) {
      how_child_ended = std::string("; ") + failure.what();
      note_exception();
    } catch (const NotOverridden&) {
      must_start_over_ = launch_.checkpoint && !has_reported_;
      note_exception();
    } catch (...) {
      note_exception();
    }
    // A child may also have been killed for the timeout while it saved, or after a late report.
    if (!is_dismissed_ || (failure_ && !how_child_ended.empty())) {
      note_timeout(how_child_ended);
      is_dismissed_ = was_cut_short();
    }
    // The trial was complete, and nobody asked for the save that its worker died in.
    if (has_failed_last_automatic_save_ && !how_child_ended.empty()) {
      failure_.reset();
      is_dismissed_ = true;
    }
  }

  void tell_ending(Controller& controller, const Ledger& ledger) {
    // As after a kill, a trial that still owes its last checkpoint or its exports does not end.
    if (is_lost_ || has_given_up_) {
      controller.lose(id());
    } else if (must_start_over_) {
      controller.start_over(id());
    } else if (failure_ && is_bad_input_) {
      controller.refuse(id(), where_ + *failure_);
    } else if (failure_) {
      controller.fail(id(), where_ + *failure_);
    } else {
      leave(controller, ledger);
    }
  }

  bool deliver(Result result, const Saver& save, const Saver& export_model) override {
    if (is_dismissed_) {
      return false;
    }
    note_timeout();
    // rung would count on from the checkpoint, while the trial has begun again.
    must_start_over_ = launch_.checkpoint && !knows_where_it_is_;
    try {
      is_dismissed_ = failure_ || must_start_over_ || !take_step(result, save, export_model);
    } catch (const StorageError&) {
      give_up(std::current_exception());
    } catch (...) {
      failure_ = describe(std::current_exception());
      is_dismissed_ = true;
    }
    reset_step_clock();
    return !is_dismissed_;
  }

  void leave(Controller& controller, const Ledger& ledger) {
    if (returned_ && ledger.course(id()).must_end()) {
      sum_up(controller, ledger.trial(id()).last_result, *returned_);
    }
    controller.leave(id(), is_dismissed_ ? Exit::Dismissed : Exit::Returned);
    if (has_reported_ && ledger.trial(id()).status == TrialStatus::Terminated) {
      warn_of_unwritten_files(controller);
    }
    if (!is_dismissed_ && session_.plan().abilities.is_program) {
      warn_of_missing_results(controller, ledger.trial(id()));
    }
  }

  void sum_up(Controller& controller, const Result& last, const Result& returned) {
    const auto is_news = [&](const Field& field) { return last.find(field.key) != field.value; };
    if (std::ranges::any_of(returned.reported(), is_news)) {
      Result result = summing_up(last, returned);
      ticket_.stamper.stamp(result, session_.now() - step_began_, unix_seconds_now());
      controller.report(id(), std::move(result), false);
    }
  }

  bool take_step(Result& result, const Saver& save, const Saver& export_model) {
    const bool is_cut_short = was_cut_short();
    has_dropped_step_ = is_cut_short;
    const bool can_save = save && can_save_;
    has_offered_saver_ = has_offered_saver_ || can_save;
    std::vector<event::Warned> warnings;
    if (!is_cut_short) {
      warnings = ticket_.stamper.stamp(result, session_.now() - step_began_, unix_seconds_now());
      move_images_to_files(result, [this] { return dir(); }, logs().tensorboard);
      if (std::optional<std::string> text = unjoined_frames_warning(result.reported())) {
        warnings.push_back({.subject = "unjoined frames", .text = std::move(*text)});
      }
      has_reported_ = true;
    }
    Orders orders;
    if (!session_.transact(ticket_, [&](Controller& controller, const Ledger& /*ledger*/) {
          controller.warn_all(std::move(warnings));
          orders = is_cut_short ? controller.drop_step(id(), can_save)
                                : controller.report(id(), std::move(result), can_save);
        })) {
      return false;
    }
    if (orders.ends_trial) {
      has_ended_ = true;
      lacks_last_saver_ = !can_save && experiment_.checkpoints.at_end;
      write_exports(save, export_model);
    }
    if (orders.checkpoint && write_ordered_checkpoint(orders, save)) {
      session_.transact([&](Controller& controller, const Ledger& /*ledger*/) {
        orders.leave = controller.saved(id()) || orders.leave;
      });
    }
    return !orders.leave;
  }

  void write_exports(const Saver& save, const Saver& export_model) {
    for (const Export format : experiment_.checkpoints.exports) {
      const bool is_model = format == Export::Model;
      if (const Saver& write = is_model ? export_model : save) {
        write_checkpoint(dir() / "export" / (is_model ? "model" : "checkpoint"), contained(write),
                         label());
      } else {
        lacks_last_saver_ = true;
      }
    }
  }

  bool write_ordered_checkpoint(const Orders& orders, const Saver& save) {
    try {
      write_checkpoint(dir() / checkpoint_dir_name(orders.checkpoint.value_or(0)), contained(save),
                       label());
    } catch (const NotOverridden&) {
      if (!orders.is_checkpoint_optional) {
        throw;
      }
      can_save_ = false;
      return false;
    } catch (const StorageError&) {
      throw;
    } catch (...) {
      if (!orders.is_checkpoint_automatic) {
        throw;
      }
      has_failed_last_automatic_save_ = orders.ends_trial;
      warn_of("automatic checkpoint", "trial " + name() + " could not save an automatic " +
                                          "checkpoint: " + describe(std::current_exception()));
      return false;
    }
    return true;
  }

  CheckpointLabel label() const {
    return {.totals = ticket_.stamper.totals(),
            .config = launch_.config,
            .is_durable = session_.plan().is_stored(),
            .attempt = launch_.attempt};
  }

  bool was_cut_short() const { return may_heed_stop_ && ticket_.stop.stop_requested(); }

  void note_exception() {
    // Throwing is a common way to obey a stop request.
    if (!failure_ && !has_given_up_ && !was_cut_short()) {
      failure_ = describe(std::current_exception());
      is_bad_input_ = is_bad_input(std::current_exception());
    }
  }

  void note_timeout(const std::string& postscript = {}) {
    const std::optional<double>& limit = experiment_.failures.trial_timeout_seconds;
    if (limit && session_.now() >= ticket_.deadline) {
      failure_ = "timed out: the attempt ran for longer than the trial timeout of " +
                 significant(*limit, 6) + " s" + postscript;
      is_bad_input_ = false;
    }
  }

  void warn_of_unwritten_files(Controller& controller) const {
    const CheckpointOptions& options = experiment_.checkpoints;
    const Abilities& abilities = session_.plan().abilities;
    if (!has_offered_saver_ && (options.every_iterations > 0 || options.every_seconds)) {
      controller.warn({.subject = "no saver",
                       .text = "checkpoints are asked for, but a trial ended without offering to "
                               "save; " +
                               how_to_save(abilities)});
    } else if (has_ended_ ? lacks_last_saver_ : options.at_end || !options.exports.empty()) {
      controller.warn(
          {.subject = "no last saver",
           .text = "a trial ended without its last checkpoint or its exports; " +
                   std::string(abilities.is_program
                                   ? R"(print "checkpoint" and "done": true in its last RUNG line)"
                                   : "give Trial::report the savers, and {\"done\", true} in the "
                                     "last result")});
    }
  }

  void warn_of_missing_results(Controller& controller, const TrialInfo& trial) const {
    const std::string start = "the program of trial " + name() + " ended ";
    if (trial.last_result.empty()) {
      controller.warn({.subject = "no result",
                       .text = start +
                               R"(without a result; print a line such as RUNG {"loss": 0.3})"
                               ", or give a metric pattern that matches its output"});
    } else if (!objective().empty() && !trial.outcome().contains(objective().metric)) {
      controller.warn({.subject = "no last metric",
                       .text = start + "without having reported " + in_quotes(objective().metric) +
                               ", so it cannot be the best trial"});
    }
  }

  Session& session_;
  const Experiment& experiment_;
  Ticket& ticket_;
  const Launch& launch_;
  const Grant& grant_;
  PathClaims& claims_;
  fs::path dir_;
  double step_began_;

  std::string where_;
  std::optional<std::string> failure_;
  /// What the function returned after it was dismissed.
  std::optional<Result> returned_;
  mutable std::atomic<bool> may_heed_stop_ = false;
  mutable std::atomic<bool> knows_where_it_is_ = false;
  bool is_bad_input_ = false;
  bool must_start_over_ = false;
  bool has_reported_ = false;
  bool is_dismissed_ = false;
  bool is_lost_ = false;
  bool has_given_up_ = false;
  bool has_ended_ = false;
  bool has_dropped_step_ = false;
  bool has_failed_last_automatic_save_ = false;
  bool can_save_ = true;
  bool has_offered_saver_ = false;
  bool lacks_last_saver_ = false;
};

}  // namespace

void run_attempt(Session& session, Ticket& ticket, const Grant& grant, PathClaims& claims,
                 const AttemptBody& body) {
  const Launch& launch = ticket.launch;
  if (launch.checkpoint && launch.restore_dir) {
    if (const std::optional<std::string> damage = find_checkpoint_damage(*launch.restore_dir)) {
      session.hand_in(ticket);
      session.transact([&](Controller& controller, const Ledger& /*ledger*/) {
        controller.lose_checkpoint(launch, *damage);
      });
      return;
    }
  }
  const std::stop_callback pass_on(session.halted(), [&] { ticket.stop.request_stop(); });
  Attempt(session, ticket, grant, claims).run(body);
}

}  // namespace rung::detail
