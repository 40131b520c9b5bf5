#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "rung/rung.hpp"

namespace rung::rig {

using Loss = std::function<double(const Config&)>;

inline Space floats(int count, double low = -5, double high = 5) {
  std::vector<NamedParameter> entries;
  entries.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    entries.emplace_back('x' + std::to_string(i), uniform(low, high));
  }
  return Space(entries);
}

/// 0 where every number is 1.5.
inline double bowl(const Config& config) {
  double sum = 0;
  for (const Field& field : config.to_value().fields()) {
    sum += std::pow(field.value.as<double>() - 1.5, 2);
  }
  return sum;
}

/// One trial at a time. The objective is `loss`.
inline Analysis search(StudyOptions options, const Loss& loss) {
  options.objective = minimize("loss");
  Study study(std::move(options));
  while (const std::optional<Assignment> trial = study.ask()) {
    study.tell(trial->id, loss(trial->config));
  }
  return study.finish();
}

inline double best_loss(const Analysis& analysis) {
  return analysis.best().last_result.get<double>("loss");
}

/// Over three seeds.
inline double mean_best_loss(StudyOptions options, const Loss& loss) {
  double sum = 0;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    options.seed = seed;
    sum += best_loss(search(options, loss));
  }
  return sum / 3;
}

/// The share of the later half of the trials whose config this holds for.
inline double late_share(const Analysis& analysis,
                         const std::function<bool(const Config&)>& holds) {
  const std::span late = std::span(analysis.trials()).subspan(analysis.trials().size() / 2);
  return static_cast<double>(std::ranges::count_if(late, holds, &TrialInfo::config)) /
         static_cast<double>(late.size());
}

}  // namespace rung::rig
