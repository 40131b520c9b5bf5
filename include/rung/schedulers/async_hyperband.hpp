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
#include "rung/detail/running_quantile.hpp"
#include "rung/random.hpp"
#include "rung/scheduler.hpp"

namespace rung {

struct AsyncHyperBandOptions {
  /// The result field that measures how long a trial has run.
  std::string time_attr = "training_iteration";
  /// The longest that a trial runs.
  double max_t = 100;
  /// The first rung. Raise it if early scores say little about final ones.
  double grace_period = 1;
  /// One trial in this many passes each rung. Raising it saves steps but loses more slow starters.
  double reduction_factor = 4;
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
  explicit AsyncHyperBand(AsyncHyperBandOptions options = {}) : options_(std::move(options)) {
    const double first = options_.grace_period;
    const double factor = options_.reduction_factor;
    detail::count_halvings("AsyncHyperBand", first, options_.max_t, factor);
    detail::require(options_.brackets >= 1 && options_.brackets <= max_rungs,
                    "AsyncHyperBand: brackets", options_.brackets, "from 1 to 1000");
    for (int rung = 0; first * std::pow(factor, rung) <= options_.max_t; ++rung) {
      milestones_.push_back(first * std::pow(factor, rung));
    }
    rungs_.assign(static_cast<std::size_t>(options_.brackets),
                  std::vector(milestones_.size(), detail::RunningQuantile(1 - (1 / factor))));
  }

  std::string name() const override { return "AsyncHyperBand"; }

  Value settings() const override {
    return {{"time_attr", options_.time_attr},
            {"max_t", options_.max_t},
            {"grace_period", options_.grace_period},
            {"reduction_factor", options_.reduction_factor},
            {"brackets", options_.brackets},
            {"stop_last_trials", options_.stop_last_trials},
            {"objective", detail::describe(options_.objective)}};
  }

  void setup(const MethodContext& context) override {
    objective_ = detail::choose_objective(name(), options_.objective, context.objective);
    seed_ = derive_seed(context.seed, "bracket");
  }

  std::vector<std::string> result_keys() const override {
    return {objective_.metric, options_.time_attr};
  }

  Decision decide(const TrialInfo& trial, const Result& result,
                  const TrialBoard& /*board*/) const override {
    const auto reading = detail::read_curve(result, objective_, options_.time_attr);
    if (!reading) {
      return Decision::Continue;
    }
    if (is_at_end(reading->time)) {
      return Decision::Stop;
    }
    const Climber& climber = climbers_.at(trial.id);
    const std::optional<std::size_t> rung = next_rung(climber, reading->time);
    if (!rung) {
      return Decision::Continue;
    }
    const detail::RunningQuantile& cutoff = rungs_[climber.bracket][*rung];
    const bool behind = cutoff.size() > 0 && reading->score < cutoff.value();
    return behind || std::isnan(reading->score) ? Decision::Stop : Decision::Continue;
  }

  void on_trial_add(const TrialInfo& trial) override {
    climbers_.try_emplace(trial.id, Climber{.bracket = draw_bracket(trial.id),
                                            .scored = std::vector(milestones_.size(), false)});
  }

  void on_result(const TrialInfo& trial, const Result& result, Decision /*decision*/) override {
    const auto reading = detail::read_curve(result, objective_, options_.time_attr);
    if (reading && !is_at_end(reading->time)) {
      record(climbers_.at(trial.id), *reading);
    }
  }

  void on_trial_complete(const TrialInfo& trial) override {
    if (const auto last = detail::read_curve(trial.last_result, objective_, options_.time_attr)) {
      record(climbers_.at(trial.id), *last);
    }
    climbers_.erase(trial.id);
  }

  void on_trial_error(const TrialInfo& trial) override {
    if (trial.is_finished()) {
      climbers_.erase(trial.id);
    }
  }

 private:
  static constexpr int max_rungs = 1000;

  struct Climber {
    /// Also the lowest rung of that bracket.
    std::size_t bracket = 0;
    std::vector<bool> scored;
  };

  bool is_at_end(double time) const { return options_.stop_last_trials && time >= options_.max_t; }

  /// As in Ray, later reports fill the rungs that a trial jumped over, if `stop_last_trials`.
  std::optional<std::size_t> next_rung(const Climber& climber, double time) const {
    for (std::size_t rung = milestones_.size(); rung-- > climber.bracket;) {
      if (milestones_[rung] > time) {
        continue;
      }
      if (!climber.scored[rung]) {
        return rung;
      }
      if (!options_.stop_last_trials) {
        break;
      }
    }
    return std::nullopt;
  }

  void record(Climber& climber, detail::Reading reading) {
    if (const std::optional<std::size_t> rung = next_rung(climber, reading.time)) {
      climber.scored[*rung] = true;
      if (!std::isnan(reading.score)) {
        rungs_[climber.bracket][*rung].add(reading.score);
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
  Objective objective_;
  std::uint64_t seed_ = 0;
  std::vector<double> milestones_;
  /// By bracket, then by rung.
  std::vector<std::vector<detail::RunningQuantile>> rungs_;
  std::unordered_map<TrialId, Climber> climbers_;
};

}  // namespace rung
