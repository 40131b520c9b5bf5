#include "core/engine/key_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "core/base/result_access.hpp"
#include "core/text/strings.hpp"
#include "rung/detail/suggest_names.hpp"

namespace rung::detail {
namespace {

std::string without_digits(std::string key) {
  std::erase_if(key, [](char c) { return c >= '0' && c <= '9'; });
  return key;
}

/// Automatic fields that make poor suggestions: being short, they are near to many names.
bool is_bookkeeping(std::string_view key) {
  constexpr auto keys =
      std::to_array<std::string_view>({"checkpoint_dir_name", "date", "done", "hostname", "node_ip",
                                       "pid", "timestamp", "trial_id"});
  return std::ranges::find(keys, key) != keys.end();
}

/// `top5` is no slip for `top1`.
bool is_slip_for(const std::string& wanted, const std::string& seen) {
  return edit_distance(seen, wanted) <= (wanted.size() > 4 ? 2U : 1U) &&
         without_digits(seen) != without_digits(wanted);
}

}  // namespace

KeyWatch::KeyWatch(const Experiment& experiment, const Scheduler& scheduler) {
  want(experiment.objective.metric, "the objective", false);
  for (const Objective& other : experiment.other_objectives) {
    want(other.metric, "an objective", false);
  }
  for (const Constraint& constraint : experiment.constraints) {
    want(constraint.metric, "a constraint", false);
  }
  for (const std::string& key : scheduler.result_keys()) {
    want(key, "the scheduler");
  }
  for (const auto* thresholds : {&experiment.stop.at_least, &experiment.stop.below}) {
    for (const auto& threshold : *thresholds) {
      want(threshold.first, "a stop criterion");
    }
  }
  if (experiment.stop.plateau) {
    const std::string& own = experiment.stop.plateau->metric;
    want(own.empty() ? experiment.objective.metric : own, "the plateau criterion");
  }
  want(experiment.checkpoints.rank_by.metric, "checkpoint retention");
}

void KeyWatch::want(const std::string& key, std::string role, bool steers_trials) {
  if (const auto known = std::ranges::find(missing_, key, &Wanted::key); known != missing_.end()) {
    known->steers_trials |= steers_trials;
  } else if (!key.empty()) {
    missing_.push_back({.key = key, .role = std::move(role), .steers_trials = steers_trials});
  }
}

void KeyWatch::see(const Result& result, double time) {
  constexpr std::size_t max_seen = 500;
  std::erase_if(missing_, [&](const Wanted& wanted) { return result.number(wanted.key); });
  if (missing_.empty()) {
    return;
  }
  if (results_++ == 0) {
    first_time_ = time;
  }
  if (stamp_of(result).done) {
    see_end();
  }
  for (std::string& key : keys_of(result)) {
    if (seen_.size() < max_seen && !is_bookkeeping(key) && is_seen_.insert(key).second) {
      for (Wanted& wanted : missing_) {
        wanted.looks_misspelt |= is_slip_for(wanted.key, key);
      }
      seen_.push_back(std::move(key));
    }
  }
}

std::vector<event::Warned> KeyWatch::take_due(double time, bool is_last_chance) {
  std::vector<event::Warned> due;
  if (results_ == 0) {
    return due;
  }
  const bool is_late = results_ >= 100 || time - first_time_ >= 60;
  std::erase_if(missing_, [&](const Wanted& wanted) {
    const bool is_overdue = is_late && (wanted.steers_trials || has_seen_end_);
    if (!is_last_chance && !is_overdue && !wanted.looks_misspelt) {
      return false;
    }
    const bool is_present = is_seen_.contains(wanted.key);
    due.push_back(
        {.subject = "missing " + wanted.key,
         .text = fmt::format(
             "no trial has reported {}{}, which {} needs{}", in_quotes(wanted.key),
             is_present ? " as a number" : "", wanted.role,
             is_present ? "" : "; " + detail::suggest_names(wanted.key, seen_, "fields"))});
    return true;
  });
  return due;
}

}  // namespace rung::detail
