#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "rl/backend/learner.hpp"
#include "rl/backend/placement.hpp"
#include "rl/sampling/filters.hpp"
#include "rl/settings/keys.hpp"
#include "rung/rl/catalog.hpp"

namespace rung::rl::detail {

/// An environment, as a config names it.
struct Task {
  std::string env = {};
  Config env_config = {};
  /// Replaces the environment's time limit, unless 0.
  std::int64_t horizon = 0;
  /// Can only lower the limit, unless 0.
  std::int64_t max_length = 0;

  friend bool operator==(const Task&, const Task&) = default;
};

struct EvaluationSettings {
  /// In iterations; 0 for never.
  std::int64_t interval = 0;
  std::int64_t episodes = 10;
  bool explore = true;
  Config env_config = {};
};

/// What all algorithms have. Each sets its own defaults before the readers below run.
struct Settings {
  Task task = {};
  /// Samplers, which is 1 for `num_workers: 0`.
  std::size_t workers = 1;
  std::size_t envs_per_worker = 1;
  /// Steps of one copy between bootstraps; 0 for `auto`.
  std::size_t fragment = 0;
  bool takes_whole_episodes = false;
  bool explore = true;
  FilterSettings filters = {};

  double gamma = 0.99;
  Schedule learning_rate = 1e-4;
  std::string optimizer_name = "adam";
  OptimizerRule optimizer = {};
  /// It lacks what depends on the environment.
  Network network = {};
  Initialisation initialisation = {};
  Catalog::ModelMaker make_model = {};
  PlacementWish placement = {};

  std::optional<std::uint64_t> seed = {};
  std::int64_t steps_per_iteration = 0;
  double seconds_per_iteration = 0;
  /// The trial is done after so many steps, unless 0.
  std::int64_t total_steps = 0;
  std::optional<double> checkpoint_seconds = {};
  EvaluationSettings evaluation = {};
  Catalog::CallbacksMaker make_callbacks = {};
  Config callbacks_config = {};

  std::size_t copies() const { return workers * envs_per_worker; }
};

inline constexpr std::int64_t most_copies = 1'000'000;

/// The keys that every algorithm has.
void read_shared_keys(Keys& keys, const Catalog& catalog, Settings& settings);

/// The keys that RLlib's algorithms have besides. The trunk goes into `network.shared`.
void read_rllib_keys(Keys& keys, const Catalog& catalog, Settings& settings);

/// For actors with critics: gives each its own copy of the trunk, unless `vf_share_layers`.
void read_actor_critic_keys(Keys& keys, bool shares_by_default, Settings& settings);

void choose_model(const Given& name, const Catalog& catalog, Settings& settings);

}  // namespace rung::rl::detail
