#pragma once

// What methods1.tar.gz holds. Nothing here may change, as nothing in a user's program has to.

#include <filesystem>
#include <string>
#include <vector>

#include "rung/rung.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {

/// Every built-in scheduler and searcher is in one. Each has a directory of its own in `dir`.
inline std::vector<Experiment> built_in_methods(const std::filesystem::path& dir) {
  std::vector<Experiment> all;
  const auto add = [&](const char* name, AnyScheduler scheduler, AnySearcher searcher) {
    Experiment& experiment = all.emplace_back(stored_walk(dir / name));
    experiment.num_samples = 9;
    experiment.scheduler = std::move(scheduler);
    experiment.searcher = std::move(searcher);
    experiment.storage.logs = {.json = false, .csv = false, .tensorboard = false};
  };
  const std::string steps = "training_iteration";
  add("population", PopulationBasedTraining({.time_attr = steps, .perturbation_interval = 2}),
      RandomSearch());
  add("hyperband", HyperBand({.max_t = 6}), SobolSearch());
  add("promoting", PromotingHyperBand({.max_t = 6, .reduction_factor = 2}),
      CmaEs({.population = 4}));
  add("asha", AsyncHyperBand({.max_t = 6}), GaussianProcess({.n_initial_points = 3}));
  add("median", MedianStopping({.time_attr = steps, .grace_period = 2}),
      Tpe({.n_initial_points = 3}));
  add("fifo", Fifo(), GridSearch());
  all.back().other_objectives = {maximize("position")};
  all.back().constraints = {at_most("loss", 1.8)};
  all.back().points_to_evaluate = {{{"x", 0.5}}};
  all.back().confirm = {.top = 1, .repeats = 2};
  return all;
}

inline StudyOptions stored_study(const std::filesystem::path& dir) {
  return {.name = "walk",
          .space = {{"x", uniform(0, 1)}, {"kind", choice({"a", "b"})}},
          .objective = minimize("loss"),
          .searcher = Tpe({.n_initial_points = 3}),
          .storage = {.local_dir = dir / "study", .resume = true}};
}

}  // namespace rung::test
