#include "core/engine/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/result_access.hpp"
#include "core/engine/confirming.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t position(TrialId id) { return static_cast<std::size_t>(id); }

std::int64_t saturating_sum(std::int64_t left, std::int64_t right) {
  return left + std::min(right, std::numeric_limits<std::int64_t>::max() - left);
}

void order_stop(Course& course, StopReason reason, std::int64_t step) {
  course.stop_step = course.stop ? std::min(course.stop_step, step) : step;
  course.stop = course.stop.value_or(reason);
}

void order_pause(Course& course, Decision kind) {
  if (course.pause != Decision::Pause) {
    course.pause = kind;
    course.pause_step = course.judged_step;
  }
}

void mark_saved(Course& course, const Totals& totals) {
  course.saved_iteration = totals.iteration;
  course.saved_seconds = totals.seconds;
}

}  // namespace

Ledger::Ledger(const Plan& plan, Quota quota, TimeAxis axis)
    : plan_(plan), quota_(quota), axis_(std::move(axis)) {
  // Pages that are never used cost nothing, and growing would move every trial.
  constexpr std::int64_t most_reserved = 1 << 17;
  trials_.reserve(position(std::min(trials_to_come().value_or(0), most_reserved)));
}

void Ledger::apply(const Event& event) {
  seq_ = event.seq;
  time_ = event.time;
  apply_to_experiment(event);
  if (event.trial == no_trial) {
    return;
  }
  const bool is_new = event.as<event::Created>() != nullptr;
  if (is_new) {
    trials_.emplace_back();
    curves_.emplace_back();
    courses_.emplace_back().created_seq = event.seq;
  }
  TrialInfo& info = trials_.at(position(event.trial));
  Course& course = courses_[position(event.trial)];
  const TrialStatus before = info.status;
  fold(info, event, plan_.identity, goal_of(plan_.experiment));
  if (is_new) {
    enter(event.trial, event);
  } else if (info.status != before) {
    exit(event.trial, before);
    enter(event.trial, event);
  }
  course.last_seq = event.seq;
  apply_to_course(course, event);
}

void Ledger::apply_to_experiment(const Event& event) {
  const auto update = Overloaded{
      [&](const event::Opened& opened) {
        origins_.push_back(opened.origin);
        end_reason_.reset();
      },
      [&](const event::Closed& closed) {
        end_reason_ = closed.reason;
        has_failed_since_close_ = false;
      },
      [&](const event::Failed& /*failed*/) { has_failed_since_close_ = true; },
      [&](const event::Enqueued& enqueued) { enqueued_.push_back(enqueued); },
      [&](const event::Exhausted& /*exhausted*/) { is_exhausted_ = true; },
      [&](const event::Warned& warned) {
        subjects_.insert(warned.subject);
        warnings_.push_back(warned.text);
      },
      [&](const event::Created& created) {
        switch (created.source) {
          case Source::Searcher: ++searched_; break;
          case Source::Point: ++points_used_; break;
          case Source::Enqueued: enqueued_.pop_front(); break;
        }
      },
      [](const auto& /*of_a_trial*/) {},
  };
  std::visit(update, event.what);
}

void Ledger::apply_to_course(Course& course, const Event& event) {
  const TrialInfo& info = trials_[position(event.trial)];
  const Experiment& experiment = plan_.experiment;
  const auto update = Overloaded{
      [&](const event::Started& started) {
        course.step = started.step;
        course.is_at_report = false;
        mark_saved(course, started.totals);
      },
      [&](const event::Reported& reported) {
        take_report(course, reported);
        curves_[position(info.id)].add(reported.result, experiment.objective, axis_);
        if (!info.repeat_of) {
          furthest_iteration_ =
              std::max(furthest_iteration_, stamp_of(reported.result).totals.iteration);
        }
      },
      [&](const event::Pruned& pruned) { std::erase(course.spare_checkpoints, pruned.index); },
      [&](const event::Saved& saved) {
        if (saved.is_spare) {
          course.spare_checkpoints.push_back(saved.index);
          has_had_spare_checkpoint_ = true;
        }
        course.next_checkpoint = saved.index + 1;
        course.is_at_report = false;
        course.must_save = course.must_save && !course.has_caught_up();
        mark_saved(course, stamp_of(info.last_result).totals);
        release(std::exchange(course.borrowed, std::nullopt));
        prunable_.push_back(event.trial);
      },
      [&](const event::Paused& /*paused*/) { course.pause = Decision::Continue; },
      [&](const event::Interrupted& interrupted) {
        if (interrupted.starts_over) {
          release(std::exchange(course.borrowed, std::nullopt));
          course.first_usable_checkpoint = course.next_checkpoint;
        }
      },
      [&](const event::Restarted& restarted) {
        release(std::exchange(course.borrowed, course.restart->from));
        course.restart.reset();
        course.step = course.base_step = restarted.step;
        course.first_usable_checkpoint = course.next_checkpoint;
        course.pause = Decision::Continue;
        course.must_save = false;
      },
      [&](const event::Acted& acted) { take_order(course, acted.action); },
      [](const auto& /*other*/) {},
  };
  std::visit(update, event.what);
  if (info.is_finished()) {
    drop_restart(course);
    release(std::exchange(course.borrowed, std::nullopt));
  }
}

void Ledger::take_report(Course& course, const event::Reported& reported) {
  course.step = reported.result.step();
  course.is_at_report = true;
  if (course.step > course.judged_step) {
    course.judged_step = course.step;
    ++results_;
  }
  if (reported.stop) {
    order_stop(course, *reported.stop, course.step);
  }
  const Decision decision = reported.decision.value_or(Decision::Continue);
  if (decision == Decision::Pause || decision == Decision::Yield) {
    order_pause(course, decision);
  }
}

void Ledger::take_order(Course& course, const SchedulerAction& action) {
  switch (action.kind) {
    case SchedulerAction::Kind::Pause:
      if (trial(action.trial).status == TrialStatus::Running) {
        order_pause(course, Decision::Pause);
      }
      break;
    case SchedulerAction::Kind::Resume: course.pause = Decision::Continue; break;
    case SchedulerAction::Kind::Stop:
      order_stop(course, StopReason::Scheduler,
                 std::max(course.judged_step, course.step + (course.is_at_report ? 0 : 1)));
      break;
    case SchedulerAction::Kind::Checkpoint: course.must_save = true; break;
    case SchedulerAction::Kind::Restart:
      drop_restart(course);
      course.restart = std::make_unique<const SchedulerAction>(action);
      if (action.from) {
        loans_.insert(*action.from);
      }
      break;
    case SchedulerAction::Kind::Pin: pins_.insert(action.from.value_or(CheckpointId())); break;
    case SchedulerAction::Kind::Unpin:
      pins_.erase(action.from.value_or(CheckpointId()));
      prunable_.push_back(action.trial);
      break;
  }
}

void Ledger::release(std::optional<CheckpointId> loan) {
  if (loan) {
    loans_.erase(loans_.find(*loan));
    prunable_.push_back(loan->trial);
  }
}

void Ledger::drop_restart(Course& course) {
  if (course.restart) {
    release(course.restart->from);
    course.restart.reset();
  }
}

void Ledger::enter(TrialId id, const Event& event) {
  const TrialStatus status = trials_[position(id)].status;
  Course& course = courses_[position(id)];
  ++counts_.at(static_cast<std::size_t>(status));
  course.waiting_since = event.seq;
  if (status == TrialStatus::Pending) {
    course.tier = Tier::Returning;
    if (event.as<event::Created>() != nullptr) {
      course.tier = Tier::New;
    } else if (event.as<event::Interrupted>() != nullptr) {
      course.tier = Tier::Interrupted;
    }
    course.failed_among = event.as<event::Failed>() != nullptr ? size() : 0;
    queue_.emplace(std::pair(course.tier, event.seq), id);
  } else if (status == TrialStatus::Paused) {
    course.tier = Tier::Returning;
    course.place = paused_.insert(paused_.end(), id);
  } else if (status == TrialStatus::Running) {
    course.place = running_.insert(running_.end(), id);
  } else if (status == TrialStatus::Terminated) {
    ended_.push_back(id);
    curves_[position(id)].close();
    enter_contest(id);
  }
  if (trial(id).is_finished() && !course.spare_checkpoints.empty()) {
    prunable_.push_back(id);
  }
}

void Ledger::exit(TrialId id, TrialStatus status) {
  const Course& course = courses_[position(id)];
  --counts_.at(static_cast<std::size_t>(status));
  if (status == TrialStatus::Pending) {
    queue_.erase({course.tier, course.waiting_since});
  } else if (status == TrialStatus::Paused) {
    paused_.erase(course.place);
  } else if (status == TrialStatus::Running) {
    running_.erase(course.place);
  } else if (status == TrialStatus::Terminated) {
    restage_contest();
  }
}

/// For when a terminated trial has been disqualified.
void Ledger::restage_contest() {
  leader_.reset();
  rivals_.clear();
  for (const TrialId id : ended_) {
    enter_contest(id);
  }
}

void Ledger::enter_contest(TrialId id) {
  const Contest all = contest();
  if (trial(id).repeat_of || !usable_score(trial(id), all.goal) ||
      (leader_ && !may_beat(all, id, *leader_))) {
    return;
  }
  if (!is_whole(trial(id))) {
    rivals_.push_back(id);
    return;
  }
  leader_ = id;
  std::erase_if(rivals_, [&](TrialId rival) { return !may_beat(all, rival, id); });
}

std::optional<TrialId> Ledger::best() const {
  const Contest all = contest();
  const auto is_rival = [&](TrialId id) { return may_beat(all, id, leader_.value_or(id)); };
  // Progress is asked for many times a second, and there may be millions of trials.
  if (rivals_.empty() && std::ranges::none_of(running_, is_rival) &&
      std::ranges::none_of(paused_, is_rival) &&
      std::ranges::none_of(queue_, [&](const auto& entry) { return is_rival(entry.second); })) {
    return leader_;
  }
  return best_trial(all);
}

const TrialInfo& Ledger::trial(TrialId id) const { return trial_among(trials_, id); }

std::vector<std::int64_t> Ledger::last_seqs() const {
  std::vector<std::int64_t> seqs(courses_.size());
  std::ranges::transform(courses_, seqs.begin(), &Course::last_seq);
  return seqs;
}

std::int64_t Ledger::count(TrialStatus status) const {
  return counts_.at(static_cast<std::size_t>(status));
}

std::vector<TrialId> Ledger::ids(TrialStatus status) const {
  std::vector<TrialId> found;
  if (status == TrialStatus::Pending) {
    for (const auto& entry : queue_) {
      found.push_back(entry.second);
    }
  } else if (status == TrialStatus::Paused) {
    found.assign(paused_.begin(), paused_.end());
  } else if (status == TrialStatus::Running) {
    found.assign(running_.begin(), running_.end());
    std::ranges::sort(found);
  } else {
    for (const TrialInfo& info : trials_) {
      if (info.status == status) {
        found.push_back(info.id);
      }
    }
  }
  return found;
}

std::optional<std::int64_t> Ledger::trials_to_come() const {
  const std::int64_t given = saturating_sum(
      std::ssize(enqueued_), std::max<std::int64_t>(quota_.points - points_used_, 0));
  if (is_exhausted_) {
    return given;
  }
  if (!quota_.searched) {
    return std::nullopt;
  }
  return saturating_sum(given, std::max<std::int64_t>(*quota_.searched - searched_, 0));
}

std::optional<TrialId> Ledger::first_queued() const {
  return queue_.empty() ? std::nullopt : std::optional(queue_.begin()->second);
}

std::optional<TrialId> Ledger::longest_paused() const {
  return paused_.empty() ? std::nullopt : std::optional(paused_.front());
}

std::pair<Source, std::int64_t> Ledger::next_source() const {
  if (!enqueued_.empty()) {
    return {Source::Enqueued, 0};
  }
  return points_used_ < quota_.points ? std::pair(Source::Point, points_used_)
                                      : std::pair(Source::Searcher, searched_);
}

const CheckpointInfo* Ledger::find_checkpoint(CheckpointId id) const {
  const std::vector<CheckpointInfo>& kept = trial(id.trial).checkpoints;
  const auto found = std::ranges::lower_bound(kept, id, {}, &CheckpointInfo::id);
  return found != kept.end() && found->id == id ? &*found : nullptr;
}

const CheckpointInfo* Ledger::starting_checkpoint(TrialId id) const {
  const std::vector<CheckpointInfo>& own = trial(id).checkpoints;
  const Course& its = course(id);
  if (!own.empty() && own.back().id.index >= its.first_usable_checkpoint) {
    return &own.back();
  }
  return its.borrowed ? find_checkpoint(*its.borrowed) : nullptr;
}

Progress Ledger::progress(double now) const {
  Progress progress{.pending = count(TrialStatus::Pending),
                    .paused = count(TrialStatus::Paused),
                    .terminated = count(TrialStatus::Terminated),
                    .errors = count(TrialStatus::Error),
                    .results = results_,
                    .elapsed_seconds = now,
                    .end_reason = end_reason_};
  for (const TrialId id : ids(TrialStatus::Running)) {
    progress.running.push_back(trial(id));
  }
  std::optional<TrialId> best = this->best();
  if (best && end_reason_ && std::ranges::any_of(trials_, [](const TrialInfo& each) {
        return each.repeat_of.has_value();
      })) {
    ConfirmedRanking ranking = rank_confirmed_first(contest());
    best = ranking.trials.front();
    progress.confirmation = std::move(ranking.winner);
  }
  if (best) {
    progress.best = trial(*best);
  }
  const std::int64_t ended = progress.terminated + progress.errors;
  if (const std::optional<std::int64_t> to_come = trials_to_come()) {
    const std::int64_t planned = saturating_sum(size(), *to_come);
    progress.planned = planned;
    if (ended > 0) {
      progress.seconds_left =
          now * static_cast<double>(planned - ended) / static_cast<double>(ended);
    }
  }
  if (const std::optional<double> budget = plan_.experiment.stop.time_budget_seconds) {
    const double left = std::max(*budget - now, 0.0);
    progress.seconds_left = std::min(progress.seconds_left.value_or(left), left);
  }
  return progress;
}

}  // namespace rung::detail
