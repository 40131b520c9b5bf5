#include "rung/schedulers/promoting_hyperband.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "rung/detail/checks.hpp"

namespace rung {

PromotingHyperBand::PromotingHyperBand(PromotingHyperBandOptions options)
    : options_(std::move(options)), limit_(options_.max_t, 100) {
  detail::count_halvings("PromotingHyperBand", options_.grace_period,
                         options_.max_t.value_or(std::fmax(limit_.value(), options_.grace_period)),
                         options_.reduction_factor);
}

Value PromotingHyperBand::settings() const {
  return {{"time_attr", options_.time_attr},
          {"max_t", limit_.setting()},
          {"grace_period", options_.grace_period},
          {"reduction_factor", options_.reduction_factor},
          {"objective", detail::describe(options_.objective)}};
}

void PromotingHyperBand::setup(const MethodContext& context) {
  objective_ = detail::choose_objective(name(), options_.objective, context.objective);
  constraints_ = context.constraints;
  limit_.setup(context, options_.time_attr);
  // A trial that is at `max_t` has nowhere to be promoted to.
  const double last = limit_.value() * (1 - 1e-9);
  for (const double milestone :
       detail::milestones_of(options_.grace_period, last, options_.reduction_factor)) {
    rungs_.push_back({.milestone = milestone});
  }
}

std::optional<std::string> PromotingHyperBand::closing_warning() const {
  return latest_time_ && *latest_time_ <= options_.grace_period
             ? detail::no_rung_warning(name(), options_.time_attr)
             : limit_.warning(name(), options_.time_attr);
}

bool PromotingHyperBand::is_at_max_t(const Result& result) const {
  return result.number(options_.time_attr) >= limit_.value();
}

std::vector<std::string> PromotingHyperBand::result_keys() const {
  return {objective_.metric, options_.time_attr};
}

/// The rung that the trial has newly reached; the highest, if one step passed several.
std::optional<std::size_t> PromotingHyperBand::rung_reached(const TrialState& state,
                                                            double time) const {
  const auto passed = static_cast<std::size_t>(
      std::ranges::upper_bound(rungs_, time, {}, &Rung::milestone) - rungs_.begin());
  return passed > state.rungs_scored && !state.held ? std::optional(passed - 1) : std::nullopt;
}

PromotingHyperBand::Entry PromotingHyperBand::entry_of(const TrialInfo& trial, const Result& result,
                                                       double score) const {
  return {.is_infeasible = std::isnan(score) || detail::is_infeasible(trial, result, constraints_),
          .loss = std::isnan(score) ? std::numeric_limits<double>::infinity() : -score,
          .trial = trial.id};
}

std::size_t PromotingHyperBand::places_among(std::size_t count) const {
  return static_cast<std::size_t>(static_cast<double>(count) / options_.reduction_factor);
}

Decision PromotingHyperBand::decide(const TrialInfo& trial, const Result& result,
                                    const TrialBoard& /*board*/) const {
  if (is_at_max_t(result)) {
    return Decision::Stop;
  }
  const auto reading = detail::read_curve(trial, result, objective_, options_.time_attr);
  const auto reached = reading ? rung_reached(state_of(trial.id), reading->time) : std::nullopt;
  if (!reached) {
    return Decision::Continue;
  }
  if (std::isnan(reading->score)) {
    return Decision::Stop;
  }
  // A trial that would be promoted at once does not pause, which saves a checkpoint.
  const Rung& rung = rungs_[*reached];
  const Entry entry = entry_of(trial, result, reading->score);
  const std::size_t places = places_among(rung.promotable.size() + rung.others.size() + 1);
  const bool is_promoted = places > rung.promotable.size()
                               ? rung.others.empty() || entry < rung.others.top()
                               : places > 0 && entry < rung.promotable.top();
  return is_promoted ? Decision::Continue : Decision::Pause;
}

Pick PromotingHyperBand::pick(const TrialBoard& /*board*/) const {
  for (std::size_t i = rungs_.size(); i-- > 0;) {
    const Rung& rung = rungs_[i];
    if (!rung.paused.empty() && !rung.promotable.empty() &&
        *rung.paused.begin() <= rung.promotable.top()) {
      return Pick::only(rung.paused.begin()->trial);
    }
  }
  return Pick::leave_paused();
}

std::vector<SchedulerAction> PromotingHyperBand::unblock(const TrialBoard& board) const {
  std::vector<SchedulerAction> actions;
  for (std::size_t i = rungs_.size(); i-- > 0;) {
    for (const auto& [is_infeasible, loss, trial] : rungs_[i].paused) {
      // If there are more trials to come, the searcher is waiting for one to end, so one goes on.
      if ((!has_finisher_ && !(is_infeasible && has_ended_whole_)) || board.more_to_come()) {
        return {SchedulerAction::resume(trial)};
      }
      actions.push_back(SchedulerAction::stop(trial));
    }
  }
  return actions;
}

void PromotingHyperBand::on_trial_add(const TrialInfo& trial) {
  states_.resize(std::max(states_.size(), static_cast<std::size_t>(trial.id) + 1));
}

void PromotingHyperBand::on_result(const TrialInfo& trial, const Result& result,
                                   Decision decision) {
  TrialState& state = state_of(trial.id);
  const auto reading = detail::read_curve(trial, result, objective_, options_.time_attr);
  const auto reached = reading ? rung_reached(state, reading->time) : std::nullopt;
  if (!reached) {
    return;
  }
  const Entry entry = entry_of(trial, result, reading->score);
  state = {.rungs_scored = *reached + 1,
           .held = decision == Decision::Pause ? std::optional(entry) : std::nullopt};
  Rung& rung = rungs_[*reached];
  rung.promotable.push(entry);
  rung.others.push(rung.promotable.top());
  rung.promotable.pop();
  if (rung.promotable.size() < places_among(rung.promotable.size() + rung.others.size())) {
    rung.promotable.push(rung.others.top());
    rung.others.pop();
  }
}

void PromotingHyperBand::on_trial_pause(const TrialInfo& trial) {
  const TrialState& state = state_of(trial.id);
  rungs_[state.rungs_scored - 1].paused.insert(state.held.value());
}

void PromotingHyperBand::on_trial_complete(const TrialInfo& trial) {
  limit_.see_end(trial);
  if (const std::optional<double> time = trial.last_result.number(options_.time_attr)) {
    latest_time_ = std::fmax(latest_time_.value_or(*time), *time);
  }
  const bool was_cut =
      trial.stop_reason == StopReason::Scheduler && !is_at_max_t(trial.last_result);
  has_ended_whole_ |= !was_cut;
  has_finisher_ |= !was_cut &&
                   !std::isnan(objective_.score(trial.outcome()).value_or(std::nan(""))) &&
                   !detail::is_infeasible(trial, trial.last_result, constraints_);
  take_off_rung(trial.id);
}

/// Releases a paused trial. One that failed before it could pause stays held for its retry.
void PromotingHyperBand::take_off_rung(TrialId trial) {
  TrialState& state = state_of(trial);
  if (state.held && rungs_[state.rungs_scored - 1].paused.erase(*state.held) > 0) {
    state.held.reset();
  }
}

}  // namespace rung
