#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "rung/detail/checks.hpp"
#include "rung/detail/running_means.hpp"
#include "rung/number.hpp"
#include "rung/scheduler.hpp"

namespace rung {

struct MedianStoppingOptions {
  /// The result field that measures how long a trial has run.
  std::string time_attr = "time_total_s";
  /// No trial is judged before this time, and earlier scores count in no mean.
  Number grace_period = 60;
  /// With fewer peers than this, a trial is not judged, and yields its slot to a waiting one.
  int min_samples_required = 3;
  /// How long a trial runs before it yields again.
  Number min_time_slice = 0;
  /// If false, a trial that is behind is paused, and runs to its end once nothing else waits.
  bool hard_stop = true;
  /// Empty means the experiment's.
  Objective objective = Objective();
};

/// The median rule (Golovin et al., "Google Vizier: A Service for Black-Box Optimization", 2017):
/// stop a trial whose best score so far is below the median of its peers' running means at the
/// same time.
///
/// Unlike Ray's, a peer with a NaN ranks worst instead of spoiling the median, one with no report
/// in the window is no peer, and a trial is behind when its present score is NaN, not its first.
class MedianStopping final : public Scheduler {
 public:
  explicit MedianStopping(MedianStoppingOptions options = {})
      : options_(std::move(options)),
        means_(options_.grace_period),
        feasible_means_(options_.grace_period) {
    detail::require_option(options_.grace_period >= 0, "MedianStopping", "grace_period",
                           options_.grace_period, "at least 0");
    detail::require_option(options_.min_samples_required >= 1, "MedianStopping",
                           "min_samples_required", options_.min_samples_required, "at least 1");
    detail::require_option(options_.min_time_slice >= 0, "MedianStopping", "min_time_slice",
                           options_.min_time_slice, "at least 0");
  }

  std::string name() const override { return "MedianStopping"; }

  Value settings() const override {
    return {{"time_attr", options_.time_attr},
            {"grace_period", options_.grace_period},
            {"min_samples_required", options_.min_samples_required},
            {"min_time_slice", options_.min_time_slice},
            {"hard_stop", options_.hard_stop},
            {"objective", detail::describe(options_.objective)}};
  }

  void setup(const MethodContext& context) override {
    objective_ = detail::choose_objective(name(), options_.objective, context.objective);
    constraints_ = context.constraints;
  }

  std::vector<std::string> result_keys() const override {
    return {objective_.metric, options_.time_attr};
  }

  std::optional<std::string> closing_warning() const override {
    if (latest_time_ && *latest_time_ < options_.grace_period) {
      return "MedianStopping judged no trial, as none got to its grace_period in " +
             options_.time_attr + "; lower it, or give another time_attr";
    }
    if (num_trials_ > 0 && num_trials_ <= options_.min_samples_required) {
      return "MedianStopping judged no trial, as that takes more trials than min_samples_required";
    }
    return std::nullopt;
  }

  Decision decide(const TrialInfo& trial, const Result& result,
                  const TrialBoard& board) const override {
    const auto reading = detail::read_curve(result, objective_, options_.time_attr);
    const Standing& standing = standings_.at(trial.id);
    if (!reading || standing.was_behind || reading->time < options_.grace_period) {
      return Decision::Continue;
    }
    const bool is_feasible =
        !constraints_.empty() && !detail::is_infeasible(trial, result, constraints_);
    const auto best = (is_feasible ? feasible_means_ : means_)
                          .compare(std::fmax(standing.best, reading->score), reading->time,
                                   static_cast<std::size_t>(trial.id));
    if (std::cmp_less(best.peers, options_.min_samples_required)) {
      const bool had_its_turn = reading->time - standing.yielded_at > options_.min_time_slice;
      return had_its_turn && board.any_waiting() ? Decision::Yield : Decision::Continue;
    }
    if (std::isnan(reading->score) || best.is_below_median) {
      return options_.hard_stop ? Decision::Stop : Decision::Pause;
    }
    return Decision::Continue;
  }

  void on_trial_add(const TrialInfo& trial) override {
    num_trials_ += standings_.try_emplace(trial.id).second ? 1 : 0;
  }

  void on_result(const TrialInfo& trial, const Result& result, Decision decision) override {
    const auto reading = detail::read_curve(result, objective_, options_.time_attr);
    Standing& standing = standings_.at(trial.id);
    if (!reading || standing.was_behind) {
      return;
    }
    means_.add(static_cast<std::size_t>(trial.id), *reading);
    standing.best = std::fmax(standing.best, reading->score);
    standing.recorded_at = reading->time;
    if (!constraints_.empty() && !detail::is_infeasible(trial, result, constraints_)) {
      feasible_means_.add(static_cast<std::size_t>(trial.id), *reading);
    }
    latest_time_ = std::max(latest_time_.value_or(reading->time), reading->time);
    standing.was_behind = decision == Decision::Pause;
    if (standing.was_behind) {
      means_.rest(static_cast<std::size_t>(trial.id));
    }
    if (decision == Decision::Yield) {
      standing.yielded_at = reading->time;
    }
  }

  void on_trial_complete(const TrialInfo& trial) override {
    const auto last = detail::read_curve(trial.last_result, objective_, options_.time_attr);
    if (last && last->time != standings_.at(trial.id).recorded_at) {
      means_.add(static_cast<std::size_t>(trial.id), *last);
    }
    forget(trial.id);
  }

  void on_trial_error(const TrialInfo& trial) override {
    if (trial.is_finished()) {
      forget(trial.id);
    }
  }

 private:
  struct Standing {
    double best = -std::numeric_limits<double>::infinity();
    double yielded_at = -std::numeric_limits<double>::infinity();
    std::optional<double> recorded_at;
    bool was_behind = false;
  };

  void forget(TrialId trial) {
    means_.rest(static_cast<std::size_t>(trial));
    if (!constraints_.empty()) {
      feasible_means_.rest(static_cast<std::size_t>(trial));
    }
    standings_.erase(trial);
  }

  MedianStoppingOptions options_;
  Objective objective_;
  detail::RunningMeans means_;
  /// Under constraints, a trial that meets them is compared only with results that do.
  detail::RunningMeans feasible_means_;
  std::vector<Constraint> constraints_;
  std::unordered_map<TrialId, Standing> standings_;
  std::optional<double> latest_time_;
  std::int64_t num_trials_ = 0;
};

}  // namespace rung
