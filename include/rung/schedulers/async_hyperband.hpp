#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "rung/detail/checks.hpp"
#include "rung/detail/halving.hpp"
#include "rung/detail/running_quantile.hpp"
#include "rung/number.hpp"
#include "rung/random.hpp"
#include "rung/scheduler.hpp"

namespace rung {

struct AsyncHyperBandOptions {
  /// The result field that measures how long a trial has run.
  std::string time_attr = "training_iteration";
  /// The longest that a trial runs. Unset, a trial runs to its own end or to the stop criterion;
  /// a class that has no bound there is stopped at 100.
  std::optional<double> max_t = {};
  /// The first rung. Raise it if early scores say little about final ones.
  Number grace_period = 1;
  /// One trial in this many passes each rung. Raising it saves steps but loses more slow starters.
  Number reduction_factor = 4;
  /// Each further bracket lacks one more of the lowest rungs, as a hedge against stopping too soon.
  int brackets = 1;
  /// Whether to stop the survivors at `max_t`.
  bool stop_last_trials = true;
  /// Empty means the experiment's.
  Objective objective = Objective();
};

/// Asynchronous successive halving (Li et al., "A System for Massively Parallel Hyperparameter
/// Tuning", 2020) in Ray Tune's stopping form: at each rung, a trial goes on only if its score is
/// in the best `1 / reduction_factor` of those recorded there.
///
/// Unlike Ray's, it stops a trial whose score at a rung is NaN.
class AsyncHyperBand final : public Scheduler {
 public:
  explicit AsyncHyperBand(AsyncHyperBandOptions options = {})
      : options_(std::move(options)), limit_(options_.max_t, 100) {
    detail::count_halvings(
        "AsyncHyperBand", options_.grace_period,
        options_.max_t.value_or(std::fmax(limit_.value(), options_.grace_period)),
        options_.reduction_factor);
    detail::require_option(options_.brackets >= 1 && options_.brackets <= max_rungs,
                           "AsyncHyperBand", "brackets", options_.brackets, "from 1 to 1000");
  }

  std::string name() const override { return "AsyncHyperBand"; }

  Value settings() const override {
    return {{"time_attr", options_.time_attr},
            {"max_t", limit_.setting()},
            {"grace_period", options_.grace_period},
            {"reduction_factor", options_.reduction_factor},
            {"brackets", options_.brackets},
            {"stop_last_trials", options_.stop_last_trials},
            {"objective", detail::describe(options_.objective)}};
  }

  void setup(const MethodContext& context) override {
    objective_ = detail::choose_objective(name(), options_.objective, context.objective);
    seed_ = derive_seed(context.seed, "bracket");
    limit_.setup(context, options_.time_attr);
    const double factor = options_.reduction_factor;
    milestones_ = detail::milestones_of(options_.grace_period, limit_.value(), factor);
    rungs_.assign(static_cast<std::size_t>(options_.brackets),
                  std::vector(milestones_.size(), detail::RunningQuantile(1 - (1 / factor))));
    constraints_ = context.constraints;
    if (!constraints_.empty()) {
      feasible_rungs_ = rungs_;
    }
  }

  std::vector<std::string> result_keys() const override {
    return {objective_.metric, options_.time_attr};
  }

  std::optional<std::string> closing_warning() const override {
    return latest_time_ && *latest_time_ <= options_.grace_period
               ? detail::no_rung_warning(name(), options_.time_attr)
               : limit_.warning(name(), options_.time_attr);
  }

  bool is_at_max_t(const Result& result) const override {
    return is_at_end(result.number(options_.time_attr).value_or(0));
  }

  Decision decide(const TrialInfo& trial, const Result& result,
                  const TrialBoard& /*board*/) const override {
    const auto reading = detail::read_curve(trial, result, objective_, options_.time_attr);
    if (!reading) {
      return Decision::Continue;
    }
    if (is_at_end(reading->time)) {
      return Decision::Stop;
    }
    const TrialState& state = states_.at(trial.id);
    const std::optional<std::size_t> rung = next_rung(state, reading->time);
    if (!rung) {
      return Decision::Continue;
    }
    const detail::RunningQuantile& cutoff =
        (counts_as_feasible(trial, result) ? feasible_rungs_ : rungs_)[state.bracket][*rung];
    const bool behind = cutoff.size() > 0 && reading->score < cutoff.value();
    return behind || std::isnan(reading->score) ? Decision::Stop : Decision::Continue;
  }

  void on_trial_add(const TrialInfo& trial) override {
    states_.try_emplace(trial.id, TrialState{.bracket = draw_bracket(trial.id),
                                             .scored = std::vector(milestones_.size(), false)});
  }

  void on_result(const TrialInfo& trial, const Result& result, Decision /*decision*/) override {
    const auto reading = detail::read_curve(trial, result, objective_, options_.time_attr);
    if (reading && !is_at_end(reading->time)) {
      record(states_.at(trial.id), *reading, counts_as_feasible(trial, result));
    }
  }

  void on_trial_complete(const TrialInfo& trial) override {
    limit_.see_end(trial);
    if (const auto last =
            detail::read_curve(trial, trial.last_result, objective_, options_.time_attr)) {
      record(states_.at(trial.id), *last, counts_as_feasible(trial, trial.last_result));
    }
    states_.erase(trial.id);
  }

  void on_trial_error(const TrialInfo& trial) override {
    if (trial.is_finished()) {
      states_.erase(trial.id);
    }
  }

 private:
  static constexpr int max_rungs = 1000;

  struct TrialState {
    /// Also the lowest rung of that bracket.
    std::size_t bracket = 0;
    std::vector<bool> scored;
  };

  bool counts_as_feasible(const TrialInfo& trial, const Result& result) const {
    return !constraints_.empty() && !detail::is_infeasible(trial, result, constraints_);
  }

  bool is_at_end(double time) const { return options_.stop_last_trials && time >= limit_.value(); }

  /// As in Ray, later reports fill the rungs that a trial jumped over, if `stop_last_trials`.
  std::optional<std::size_t> next_rung(const TrialState& state, double time) const {
    const auto passed = std::ranges::upper_bound(milestones_, time) - milestones_.begin();
    for (auto rung = static_cast<std::size_t>(passed); rung-- > state.bracket;) {
      if (!state.scored[rung]) {
        return rung;
      }
      if (!options_.stop_last_trials) {
        break;
      }
    }
    return std::nullopt;
  }

  void record(TrialState& state, detail::Reading reading, bool is_feasible) {
    latest_time_ = std::max(latest_time_.value_or(reading.time), reading.time);
    if (const std::optional<std::size_t> rung = next_rung(state, reading.time)) {
      state.scored[*rung] = true;
      if (!std::isnan(reading.score)) {
        rungs_[state.bracket][*rung].add(reading.score);
        if (is_feasible) {
          feasible_rungs_[state.bracket][*rung].add(reading.score);
        }
      }
    }
  }

  /// A bracket's weight is e to the power of its number of rungs.
  std::size_t draw_bracket(TrialId trial) const {
    const auto weight = [&](std::size_t bracket) {
      return std::exp(-static_cast<double>(std::min(bracket, milestones_.size())));
    };
    double total = 0;
    for (std::size_t bracket = 0; bracket < rungs_.size(); ++bracket) {
      total += weight(bracket);
    }
    double left = total * Random(derive_seed(seed_, static_cast<std::uint64_t>(trial))).uniform();
    std::size_t bracket = 0;
    while (bracket + 1 < rungs_.size() && left >= weight(bracket)) {
      left -= weight(bracket++);
    }
    return bracket;
  }

  AsyncHyperBandOptions options_;
  detail::TimeLimit limit_;
  Objective objective_;
  std::optional<double> latest_time_;
  std::uint64_t seed_ = 0;
  std::vector<double> milestones_;
  /// Indexed by bracket, then by rung.
  std::vector<std::vector<detail::RunningQuantile>> rungs_;
  /// Under constraints, a trial that meets them is compared only with others that do.
  std::vector<std::vector<detail::RunningQuantile>> feasible_rungs_;
  std::vector<Constraint> constraints_;
  std::unordered_map<TrialId, TrialState> states_;
};

}  // namespace rung
