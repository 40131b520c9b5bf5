#include "search/history.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace rung::detail {
namespace {

/// Coarse, because trials that are judged by seconds never stop at quite the same time.
int fidelity_at(double time) {
  constexpr double ratio = 1.2;
  return static_cast<int>(
      std::floor(std::log(time >= 1e-9 ? std::min(time, 1e18) : 1e-9) / std::log(ratio)));
}

}  // namespace

History::History(UnitCube cube, std::vector<Objective> objectives,
                 std::vector<Constraint> constraints, std::string time_attr)
    : cube_(std::move(cube)),
      objectives_(std::move(objectives)),
      constraints_(std::move(constraints)),
      time_attr_(std::move(time_attr)) {}

bool History::is_comparable(std::size_t place) const {
  const Outcome& outcome = *observations_[place].outcome;
  return outcome.is_sound() && outcome.violation == 0 && fidelity_of(outcome) == highest_fidelity_;
}

bool History::is_better(std::size_t one, std::size_t other) const {
  const Outcome& left = *observations_[one].outcome;
  const Outcome& right = *observations_[other].outcome;
  if (!left.is_sound() || !right.is_sound()) {
    return std::tuple(!left.is_sound(), one) < std::tuple(!right.is_sound(), other);
  }
  return std::tuple(left.violation, fidelity_of(right), left.losses[0], one) <
         std::tuple(right.violation, fidelity_of(left), right.losses[0], other);
}

std::vector<std::size_t> History::best(std::size_t count) const {
  std::vector<std::size_t> places(std::min(count, observed_.size()));
  // From the latest, which tend to be the best, so that few are taken only to be dropped.
  // NOLINTNEXTLINE(modernize-use-ranges): Clang cannot compile the views of libstdc++ 12.
  std::partial_sort_copy(observed_.rbegin(), observed_.rend(), places.begin(), places.end(),
                         [&](std::size_t one, std::size_t other) { return is_better(one, other); });
  return places;
}

const Point& History::add(TrialId trial, const Config& config) {
  if (const auto live = live_.find(trial); live != live_.end()) {
    if (!live->second.latest && !observations_[live->second.place].outcome) {
      return observations_[live->second.place].point = cube_.locate(config);
    }
    pause(trial);
  }
  live_[trial] = {.place = observations_.size()};
  return observations_.emplace_back(Observation{.point = cube_.locate(config)}).point;
}

void History::report(TrialId trial, const Result& result) {
  Outcome outcome{.fidelity = fidelity_at(result.number(time_attr_).value_or(1))};
  for (const Objective& objective : objectives_) {
    const std::optional<double> score = objective.score(result);
    if (!score) {
      return;
    }
    outcome.losses.push_back(-*score);
  }
  if (!std::ranges::all_of(outcome.losses, [](double loss) { return std::isfinite(loss); })) {
    outcome.losses.clear();
  }
  Live& live = live_.at(trial);
  live.has_missed_a_constraint = false;
  for (const Constraint& constraint : constraints_) {
    const std::optional<double> violation = constraint.violation(result);
    outcome.violation += violation.value_or(0);
    live.has_missed_a_constraint |= !violation;
  }
  live.latest = std::move(outcome);
}

void History::pause(TrialId trial) {
  if (const Live& live = live_.at(trial); live.latest) {
    settle(live.place, *live.latest);
  }
}

void History::end(TrialId trial, const Result& last_result, StopReason reason) {
  report(trial, last_result);
  const Live live = std::move(live_.extract(trial).mapped());
  Outcome outcome = reason == StopReason::Failed ? Outcome() : live.latest.value_or(Outcome());
  const bool is_whole = reason != StopReason::Scheduler && reason != StopReason::TimeBudget;
  if (is_whole && outcome.is_sound()) {
    highest_fidelity_ = std::max(highest_fidelity_, *std::exchange(outcome.fidelity, std::nullopt));
    // A trial that was stopped early may not have come to measuring it.
    if (live.has_missed_a_constraint) {
      outcome.violation = std::numeric_limits<double>::infinity();
    }
  }
  settle(live.place, std::move(outcome));
}

void History::settle(std::size_t place, Outcome outcome) {
  std::optional<Outcome>& known = observations_[place].outcome;
  if (!known) {
    observed_.push_back(place);
  } else if (known->is_sound()) {
    --num_sound_;
  }
  if (outcome.is_sound()) {
    ++num_sound_;
    highest_fidelity_ = std::max(highest_fidelity_, fidelity_of(outcome));
  }
  known = std::move(outcome);
}

}  // namespace rung::detail
