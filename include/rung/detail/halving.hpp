#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "rung/method.hpp"
#include "rung/trial_info.hpp"

namespace rung::detail {

/// How often `factor` goes into `max_t / grace_period`. It checks the three, as options of
/// `method`.
double count_halvings(const std::string& method, double grace_period, double max_t, double factor);

/// The times of the rungs up to `max_t`, which may be infinite.
std::vector<double> milestones_of(double grace_period, double max_t, double factor);

/// The time at which a halving scheduler stops its survivors, and what it has to tell of that.
class TimeLimit {
 public:
  /// `fallback` is for trials that nothing else would ever end.
  TimeLimit(std::optional<double> max_t, double fallback)
      : is_given_(max_t.has_value()), value_(max_t.value_or(fallback)) {}

  void setup(const MethodContext& context, const std::string& time_attr);

  /// Infinite if trials run to their own end, or to the stop criterion.
  double value() const { return value_; }
  bool is_finite() const { return value_ != std::numeric_limits<double>::infinity(); }
  /// Null for no limit.
  Value setting() const { return is_finite() ? Value(value_) : Value(); }

  /// If a limit that nobody asked for has stopped a trial.
  std::optional<std::string> warning(const std::string& method, const std::string& time_attr) const;
  void see_end(const TrialInfo& trial) { has_cut_ |= trial.stop_reason == StopReason::MaxT; }

 private:
  bool is_given_;
  double value_;
  bool has_cut_ = false;
};

/// For a scheduler whose trials all ended before its first rung.
std::string no_rung_warning(const std::string& method, const std::string& time_attr);

}  // namespace rung::detail
