#include "rung/schedulers/hyperband.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "rung/detail/checks.hpp"

namespace rung {
namespace {

/// A tolerance that keeps an exact power from being rounded to the next whole number.
constexpr double slack = 1e-9;
constexpr double usual_max_t = 81;

}  // namespace

HyperBand::HyperBand(HyperBandOptions options)
    : options_(std::move(options)),
      limit_(options_.max_t, usual_max_t),
      planned_t_(options_.max_t.value_or(std::fmax(usual_max_t, options_.grace_period))) {
  detail::count_halvings("HyperBand", options_.grace_period, planned_t_, options_.reduction_factor);
}

Value HyperBand::settings() const {
  return {{"time_attr", options_.time_attr},
          {"max_t", planned_t_},
          {"grace_period", options_.grace_period},
          {"reduction_factor", options_.reduction_factor},
          {"stop_last_trials", options_.stop_last_trials},
          {"objective", detail::describe(options_.objective)}};
}

void HyperBand::setup(const MethodContext& context) {
  objective_ = detail::choose_objective(name(), options_.objective, context.objective);
  constraints_ = context.constraints;
  limit_.setup(context, options_.time_attr);
  if (!options_.max_t) {
    const auto bound = context.stop_at_least.find(options_.time_attr);
    if (const Value* stops = context.stored_settings.find("stop_last_trials")) {
      planned_t_ = limit_.value();
      options_.stop_last_trials = options_.stop_last_trials && *stops == Value(true);
    } else if (!limit_.is_finite()) {
      const bool is_bounded = bound != context.stop_at_least.end() && std::isfinite(bound->second);
      planned_t_ = is_bounded ? std::fmax(bound->second, options_.grace_period) : planned_t_;
      options_.stop_last_trials = false;
    }
  }
  const double powers =
      detail::count_halvings(name(), options_.grace_period, planned_t_, options_.reduction_factor);
  brackets_counted_ = std::round(powers) + 1;
  brackets_used_ = static_cast<std::int64_t>(powers + slack) + 1;
}

std::optional<std::string> HyperBand::closing_warning() const {
  if (has_compared_) {
    return limit_.warning(name(), options_.time_attr);
  }
  return "HyperBand stopped no trial early, as no bracket came to a cut; run more trials than its "
         "first bracket lets through, and set max_t to their length in " +
         options_.time_attr;
}

bool HyperBand::is_at_max_t(const Result& result) const {
  return options_.stop_last_trials && result.number(options_.time_attr) >= planned_t_;
}

std::vector<std::string> HyperBand::result_keys() const {
  return {objective_.metric, options_.time_attr};
}

double HyperBand::size_after(std::int64_t cuts, std::int64_t cuts_made) const {
  const double factor = options_.reduction_factor;
  double size =
      std::ceil(brackets_counted_ * std::pow(factor, cuts) / static_cast<double>(cuts + 1) - slack);
  for (std::int64_t cut = 0; cut < cuts_made; ++cut) {
    size = std::max(std::ceil(size / factor - slack), 1.0);
  }
  return size;
}

Decision HyperBand::decide(const TrialInfo& trial, const Result& result,
                           const TrialBoard& /*board*/) const {
  const double time = result.number(options_.time_attr).value_or(std::nan(""));
  if (is_at_max_t(result)) {
    return Decision::Stop;
  }
  const auto place = bracket_of_.find(trial.id);
  if (place == bracket_of_.end()) {
    return Decision::Continue;
  }
  const Bracket& bracket = brackets_.at(place->second);
  const std::int64_t cuts_left = bracket.cuts - bracket.members.at(trial.id).cuts_survived;
  // From `max_t` each time, so that rounding does not add up.
  const double exact = planned_t_ / std::pow(double{options_.reduction_factor}, cuts_left);
  const double milestone = std::fmax(std::floor(exact * (1 + slack)), options_.grace_period);
  return cuts_left > 0 && time >= milestone ? Decision::Pause : Decision::Continue;
}

void HyperBand::add_cut(const Bracket& bracket, std::vector<SchedulerAction>& actions) const {
  // Best first: a number within the constraints, one outside, no score, then NaN; and the later
  // trial among equals.
  std::vector<std::tuple<int, double, TrialId>> ranked;
  for (const auto& [trial, member] : bracket.members) {
    const bool is_number = member.score && !std::isnan(*member.score);
    ranked.emplace_back(is_number ? 2 - static_cast<int>(member.is_infeasible)
                                  : -static_cast<int>(member.score.has_value()),
                        is_number ? *member.score : 0, trial);
  }
  std::ranges::sort(ranked, std::greater());
  double places = size_after(bracket.cuts, bracket.members.begin()->second.cuts_survived + 1);
  for (const auto& [kind, score, trial] : ranked) {
    --places;
    actions.push_back(places >= 0 && kind >= 0 ? SchedulerAction::resume(trial)
                                               : SchedulerAction::stop(trial));
  }
}

std::vector<SchedulerAction> HyperBand::act(const TrialBoard& board) const {
  std::vector<SchedulerAction> actions;
  for (const std::int64_t number : assembled_) {
    if (const Bracket& bracket = brackets_.at(number); bracket.room <= 0 || !board.more_to_come()) {
      add_cut(bracket, actions);
    }
  }
  return actions;
}

/// Called when a bracket is only partly filled, and the searcher waits or has no more configs.
std::vector<SchedulerAction> HyperBand::unblock(const TrialBoard& /*board*/) const {
  std::vector<SchedulerAction> actions;
  for (const std::int64_t number : assembled_) {
    add_cut(brackets_.at(number), actions);
  }
  return actions;
}

void HyperBand::on_trial_add(const TrialInfo& trial) {
  if (trial.num_attempts > 0) {
    return;
  }
  if (!brackets_.contains(newest_) || brackets_.at(newest_).room <= 0) {
    const std::int64_t cuts = ++newest_ % brackets_used_;
    brackets_[newest_] = {.cuts = cuts, .room = size_after(cuts, 0)};
  }
  Bracket& bracket = brackets_.at(newest_);
  --bracket.room;
  bracket.members.try_emplace(trial.id);
  bracket_of_[trial.id] = newest_;
  update(newest_);
}

void HyperBand::on_result(const TrialInfo& trial, const Result& result, Decision decision) {
  const auto place = bracket_of_.find(trial.id);
  if (place == bracket_of_.end()) {
    return;
  }
  Bracket& bracket = brackets_.at(place->second);
  Member& member = bracket.members.at(trial.id);
  // A function runs on past its pause until it can save.
  if (member.has_arrived) {
    return;
  }
  if (const std::optional<double> score = objective_.score(result)) {
    member.score = detail::score_so_far(*score, trial, objective_);
  }
  member.is_infeasible = detail::is_infeasible(trial, result, constraints_);
  if (decision == Decision::Pause) {
    member.has_arrived = true;
    ++bracket.arrived;
    update(place->second);
  }
}

void HyperBand::on_trial_complete(const TrialInfo& trial) {
  limit_.see_end(trial);
  remove(trial.id);
}

void HyperBand::on_trial_error(const TrialInfo& trial) {
  if (trial.is_finished()) {
    remove(trial.id);
  }
}

void HyperBand::on_action(const SchedulerAction& action) {
  const std::int64_t number = bracket_of_.at(action.trial);
  Bracket& bracket = brackets_.at(number);
  bracket.room = 0;
  has_compared_ = true;
  if (action.kind == SchedulerAction::Kind::Stop) {
    remove(action.trial);
    return;
  }
  Member& member = bracket.members.at(action.trial);
  member.has_arrived = false;
  ++member.cuts_survived;
  --bracket.arrived;
  update(number);
}

void HyperBand::remove(TrialId trial) {
  if (const auto place = bracket_of_.extract(trial)) {
    Bracket& bracket = brackets_.at(place.mapped());
    bracket.arrived -= bracket.members.extract(trial).mapped().has_arrived ? 1U : 0U;
    update(place.mapped());
  }
}

void HyperBand::update(std::int64_t number) {
  const Bracket& bracket = brackets_.at(number);
  if (bracket.arrived > 0 && bracket.arrived == bracket.members.size()) {
    assembled_.insert(number);
  } else {
    assembled_.erase(number);
  }
  if (bracket.members.empty() && bracket.room <= 0) {
    brackets_.erase(number);
  }
}

}  // namespace rung
