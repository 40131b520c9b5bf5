#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rung/callback.hpp"
#include "rung/options.hpp"
#include "rung/schedulers/fifo.hpp"
#include "rung/searchers/grid_search.hpp"
#include "rung/space.hpp"
#include "rung/trainable.hpp"

namespace rung {

/// What to tune and how. Only `trainable` is required.
///
/// A resume must keep the space, objective, scheduler, searcher, points and seed. The rest may
/// change, so `num_samples` and the time budget can grow.
struct Experiment {
  /// Also the name of its directory.
  std::string name = "default";
  AnyTrainable trainable = {};
  Space space = {};
  Objective objective = Objective();
  /// Passes through the grid, or trials if the searcher walks none. It may be `unlimited`.
  std::int64_t num_samples = 1;
  AnyScheduler scheduler = Fifo();
  AnySearcher searcher = GridSearch();
  /// Tried first, each using up one sample. They may lie outside the space's bounds. What a point
  /// leaves out is drawn at random, except grids that the searcher walks.
  std::vector<Config> points_to_try = {};
  /// Unset means the stored seed on a resume, and otherwise 0.
  std::optional<std::uint64_t> seed = {};
  StopOptions stop = {};
  /// For each trial.
  Resources resources = {};
  CheckpointOptions checkpoints = {};
  FailureOptions failures = {};
  StorageOptions storage = {};
  ExecutionOptions execution = {};
  std::vector<std::shared_ptr<Callback>> callbacks = {};
};

}  // namespace rung
