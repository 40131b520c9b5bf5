#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "tools/conformance/rehearsal.hpp"

namespace rung::rig {

/// What a trial scores at an iteration, from 1.
using Score = std::function<double(const TrialInfo&, std::int64_t iteration)>;

/// An experiment on the simulated clock that maximises `score`, for at most 10,000 iterations each.
inline detail::Recording simulated(Experiment experiment, const Score& score,
                                   std::int64_t workers = 1) {
  experiment.objective = maximize("score");
  const auto workload = [&](const TrialInfo& trial, std::int64_t /*step*/,
                            const detail::Totals& totals) {
    return detail::SimulatedStep{.result = {{"score", score(trial, totals.iteration + 1)},
                                            {"done", totals.iteration >= 9999}}};
  };
  detail::Recording recording = detail::rehearse(
      {.plan = detail::simulated_plan(std::move(experiment), {.is_function = false}),
       .workload = workload,
       .workers = workers,
       .max_calls = 100'000});
  EXPECT_EQ(detail::find_loose_end(recording), std::nullopt);
  return recording;
}

inline std::vector<TrialInfo> trials_of(const detail::Recording& recording) {
  const detail::Identity identity{.id_prefix = "0", .root = [] { return "simulated"; }};
  std::vector<TrialInfo> trials;
  for (const detail::Batch& batch : recording) {
    for (const detail::Event& event : batch.events) {
      if (event.trial != detail::no_trial) {
        trials.resize(std::max(trials.size(), static_cast<std::size_t>(event.trial) + 1));
        detail::fold(trials[static_cast<std::size_t>(event.trial)], event, identity,
                     {Objective(), {}});
      }
    }
  }
  return trials;
}

/// How far each trial got.
inline std::vector<std::int64_t> lengths_of(const detail::Recording& recording) {
  std::vector<std::int64_t> lengths;
  for (const TrialInfo& trial : trials_of(recording)) {
    lengths.push_back(trial.last_result.step());
  }
  return lengths;
}

}  // namespace rung::rig
