#include "engine/key_watch.hpp"

#include <algorithm>
#include <utility>

#include "api/result_access.hpp"
#include "text/strings.hpp"

namespace rung::detail {

KeyWatch::KeyWatch(const Experiment& experiment, const Scheduler& scheduler) {
  want(experiment.objective.metric, "the objective");
  for (const std::string& key : scheduler.result_keys()) {
    want(key, "the scheduler");
  }
  for (const auto* thresholds : {&experiment.stop.at_least, &experiment.stop.below}) {
    for (const auto& threshold : *thresholds) {
      want(threshold.first, "a stop criterion");
    }
  }
  if (experiment.stop.plateau) {
    want(experiment.stop.plateau->metric, "the plateau criterion");
  }
  want(experiment.checkpoints.rank_by.metric, "checkpoint retention");
}

void KeyWatch::want(const std::string& key, std::string role) {
  if (!key.empty() && std::ranges::find(missing_, key, &Wanted::key) == missing_.end()) {
    missing_.push_back({.key = key, .role = std::move(role)});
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
  for (std::string& key : keys_of(result)) {
    if (seen_.size() < max_seen && std::ranges::find(seen_, key) == seen_.end()) {
      for (Wanted& wanted : missing_) {
        const std::size_t slip = wanted.key.size() > 4 ? 2 : 1;
        wanted.looks_misspelt |= key != wanted.key && edit_distance(key, wanted.key) <= slip;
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
  const bool is_late = is_last_chance || results_ >= 100 || time - first_time_ >= 60;
  std::erase_if(missing_, [&](const Wanted& wanted) {
    if (!is_late && !wanted.looks_misspelt) {
      return false;
    }
    const bool is_present = std::ranges::find(seen_, wanted.key) != seen_.end();
    due.push_back({.subject = "missing " + wanted.key,
                   .text = "no trial has reported " + in_quotes(wanted.key) +
                           (is_present ? " as a number" : "") + ", which " + wanted.role +
                           " needs" +
                           (is_present ? "" : "; " + suggest_names(wanted.key, seen_, "fields"))});
    return true;
  });
  return due;
}

}  // namespace rung::detail
