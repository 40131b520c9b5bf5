#include "core/engine/journal.hpp"

namespace rung::detail {

Journal::Journal(const Plan& plan, Scheduler& scheduler, const TrialProposer& proposer)
    : scheduler_(&scheduler),
      ledger_(plan, proposer.quota(), TimeAxis::of(scheduler.settings())),
      stop_rules_(plan.experiment.stop, plan.experiment.objective),
      key_watch_(plan.experiment, *scheduler_),
      searcher_listens_(proposer.searcher().is_adaptive()) {}

void Journal::load_states(const MethodStates& states) {
  if (states.scheduler) {
    scheduler_->load_state(states.scheduler->bytes);
    scheduler_knows_ = states.scheduler->seq;
  }
  if (states.searcher) {
    searcher_knows_ = states.searcher->seq;
  }
}

void Journal::replay(const Event& event) {
  apply(event);
  // What followed from the event is among the stored events too.
  has_scheduler_news_ = false;
  ledger_.take_prunable();
}

void Journal::record(double time, TrialId trial, Event::What what) {
  const bool has_past = trial != no_trial && trial < ledger_.size();
  const Event& event =
      outbox_.events.emplace_back(Event{.seq = ledger_.seq() + 1,
                                        .time = time,
                                        .trial = trial,
                                        .previous = has_past ? ledger_.state(trial).last_seq : 0,
                                        .what = std::move(what)});
  outbox_.bytes += weight_of(event);
  apply(event);
}

Batch& Journal::outbox() {
  if (!outbox_.events.empty()) {
    if (std::optional<std::string> state = scheduler_->save_state()) {
      outbox_.states.scheduler = MethodState{.seq = ledger_.seq(), .bytes = std::move(*state)};
    }
  }
  return outbox_;
}

std::vector<Notice> Journal::take_notices() {
  notice_bytes_ = 0;
  return std::exchange(notices_, {});
}

void Journal::apply(const Event& event) {
  const auto* reported = event.as<event::Reported>();
  const bool is_new_step =
      reported != nullptr && reported->result.step() > ledger_.state(event.trial).judged_step;
  const bool carries_on =
      event.as<event::Started>() != nullptr && ledger_.state(event.trial).tier == Tier::Interrupted;
  // The methods hear of a trial's end only once, even if it is disqualified later.
  const bool had_ended =
      event.as<event::Failed>() != nullptr && ledger_.trial(event.trial).is_finished();
  ledger_.apply(event);
  if (const auto* past = event.as<event::Recalled>();
      past != nullptr && event.seq > searcher_knows_) {
    notices_.push_back({.kind = Notice::Kind::Past,
                        .config = past->config,
                        .result = Result(past->numbers),
                        .reason = past->reason});
  }
  if (event.trial == no_trial) {
    return;
  }
  const TrialInfo& trial = ledger_.trial(event.trial);
  if (is_new_step) {
    stop_rules_.remember(trial.id, reported->result);
    key_watch_.see(reported->result, event.time);
  } else if (trial.is_finished() || event.as<event::Restarted>() != nullptr) {
    stop_rules_.forget(trial.id);
  }
  if (event.as<event::Ended>() != nullptr) {
    key_watch_.see_end();
  }
  if (trial.repeat_of || had_ended) {
    return;
  }
  if (event.seq > scheduler_knows_ && !carries_on && tell_scheduler(event, trial)) {
    has_scheduler_news_ = true;
  }
  if (searcher_listens_ && event.seq > searcher_knows_) {
    tell_searcher(event, trial, is_new_step);
  }
}

bool Journal::tell_scheduler(const Event& event, const TrialInfo& trial) {
  bool was_told = true;
  const auto tell = Overloaded{
      [&](const event::Created& /*created*/) { scheduler_->on_trial_add(trial); },
      [&](const event::Started& /*started*/) { scheduler_->on_trial_start(trial); },
      [&](const event::Reported& reported) {
        was_told = reported.decision.has_value();
        if (reported.decision) {
          scheduler_->on_result(trial, reported.result, *reported.decision);
        }
      },
      [&](const event::Saved& /*saved*/) {
        scheduler_->on_checkpoint(trial, trial.checkpoints.back());
      },
      [&](const event::Paused& /*paused*/) { scheduler_->on_trial_pause(trial); },
      [&](const event::Failed& failed) {
        scheduler_->on_trial_error(trial);
        if (!failed.is_final) {
          scheduler_->on_trial_add(trial);
        }
      },
      [&](const event::Ended& /*ended*/) { scheduler_->on_trial_complete(trial); },
      [&](const event::Acted& acted) { scheduler_->on_action(acted.action); },
      [&](const auto& /*other*/) { was_told = false; },
  };
  std::visit(tell, event.what);
  return was_told;
}

void Journal::tell_searcher(const Event& event, const TrialInfo& trial, bool is_new_step) {
  const auto* failed = event.as<event::Failed>();
  if (const auto* created = event.as<event::Created>()) {
    notices_.push_back({.kind = Notice::Kind::Add,
                        .trial = trial.id,
                        .config = created->config,
                        .note = created->note});
  } else if (is_new_step && !event.as<event::Reported>()->stop) {
    notices_.push_back(
        {.kind = Notice::Kind::Result, .trial = trial.id, .result = trial.last_result});
  } else if (event.as<event::Paused>() != nullptr) {
    notices_.push_back({.kind = Notice::Kind::Pause, .trial = trial.id});
  } else if (event.as<event::Restarted>() != nullptr) {
    notices_.push_back({.kind = Notice::Kind::Restart, .trial = trial.id, .config = trial.config});
  } else if (event.as<event::Ended>() != nullptr || (failed != nullptr && failed->is_final)) {
    notices_.push_back({.kind = Notice::Kind::End,
                        .trial = trial.id,
                        .result = trial.outcome(),
                        .reason = trial.stop_reason.value_or(StopReason::Failed)});
  } else {
    return;
  }
  notice_bytes_ += sizeof(Notice) + weight_of(notices_.back().result);
}

}  // namespace rung::detail
