#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/simulation.hpp"

namespace rung::detail {

/// A made-up experiment that can be run any number of times.
struct Scenario {
  Plan plan;
  Workload workload;
  std::int64_t workers = 1;
  /// A run that takes more calls of the controller than this is taken never to end.
  std::size_t max_calls = 0;
};

/// A plan whose checkpoints exist only as events.
Plan simulated_plan(Experiment experiment, Abilities abilities);

/// What each call of the controller commits. Any prefix is what a kill could leave in the store.
using Recording = std::vector<Batch>;

/// Resumes what is `stored`, if anything, and runs to the end, or for so many more calls. With
/// `cancel`, it is then cancelled instead of killed. Passes on what a method throws.
Recording rehearse(const Scenario& scenario, Recording stored = {},
                   std::optional<std::size_t> calls = {}, bool cancel = false);

/// The run's decisions and their effects, a line each. An interruption leaves no trace in it.
std::vector<std::string> story_of(const Recording& recording);

/// The first line at which two stories part, if they do.
std::optional<std::string> first_difference(const std::vector<std::string>& expected,
                                            const std::vector<std::string>& found);

/// What is wrong with a run that should have finished all of its trials, if anything.
std::optional<std::string> find_loose_end(const Recording& recording);

}  // namespace rung::detail
