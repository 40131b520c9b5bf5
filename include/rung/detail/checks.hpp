#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rung/objective.hpp"
#include "rung/trial_info.hpp"
#include "rung/value.hpp"

namespace rung::detail {

/// Unless `holds`, throws an `InputError` that reads "`field` is `value`; it must be `need`".
/// `field` is a key path, or else a phrase such as "the number of nodes".
void require(bool holds, std::string_view field, const Value& value, std::string_view need);

/// As `require`, for an option of a scheduler or a searcher, whose name starts the message.
void require_option(bool holds, std::string_view method, std::string_view option,
                    const Value& value, std::string_view need);

/// A method's own objective if it has one, or else the experiment's. Throws if neither is set.
Objective choose_objective(std::string_view method, const Objective& own,
                           const Objective& experiment);

/// Null for an empty objective.
Value describe(const Objective& objective);

/// Whether the trial's latest values, this result's included, break a constraint. Such a trial
/// cannot win, so a scheduler must not stop another trial in its favour.
bool is_infeasible(const TrialInfo& trial, const Result& result,
                   const std::vector<Constraint>& constraints);

/// A result's place on a learning curve.
struct Reading {
  double time = 0;
  double score = 0;
};

inline std::optional<Reading> read_curve(const Result& result, const Objective& objective,
                                         const std::string& time_attr) {
  const std::optional<double> score = objective.score(result);
  const std::optional<double> time = result.number(time_attr);
  if (!score || !time || std::isnan(*time)) {
    return std::nullopt;
  }
  return Reading{.time = *time, .score = *score};
}

/// Under `Scope::Best` the score is the trial's best so far, so that a scheduler never rejects
/// the trial that would win.
inline double score_so_far(double score, const TrialInfo& trial, const Objective& objective) {
  const bool looks_back = objective.scope == Scope::Best && trial.best_result && !std::isnan(score);
  return looks_back ? std::fmax(score, objective.score(*trial.best_result).value_or(score)) : score;
}

inline std::optional<Reading> read_curve(const TrialInfo& trial, const Result& result,
                                         const Objective& objective, const std::string& time_attr) {
  std::optional<Reading> reading = read_curve(result, objective, time_attr);
  if (reading) {
    reading->score = score_so_far(reading->score, trial, objective);
  }
  return reading;
}

}  // namespace rung::detail
