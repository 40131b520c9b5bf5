#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "rung/objective.hpp"
#include "rung/value.hpp"

namespace rung::detail {

/// Unless `holds`, throws an `InputError` that reads "`field` is `value`; it must be `need`".
void require(bool holds, std::string_view field, const Value& value, std::string_view need);

/// A method's own objective if it has one, or else the experiment's. Throws if neither is set.
Objective choose_objective(std::string_view method, const Objective& own,
                           const Objective& experiment);

/// How often `factor` goes into `max_t / grace_period`. It checks the three, as options of
/// `method`.
double count_halvings(const std::string& method, double grace_period, double max_t, double factor);

/// Null for an empty objective.
Value describe(const Objective& objective);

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

}  // namespace rung::detail
