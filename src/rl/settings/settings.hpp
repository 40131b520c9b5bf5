#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rl/base/keys.hpp"
#include "rl/environments/hosting.hpp"
#include "rl/networks/learner.hpp"
#include "rl/sampling/filters.hpp"
#include "rl/settings/placement.hpp"
#include "rung/rl/catalog.hpp"

namespace rung::rl::detail {

/// What applies if the observations turn out to be pictures.
struct Vision {
  // For these two, 0 leaves it to the pictures' size.
  std::size_t side = 0;
  std::size_t history = 0;
  bool is_grey = false;
  bool is_centred = false;
  /// Set if the weights to carry on were trained on pictures, to the `Frames::brightest` to keep.
  std::optional<float> earlier_brightest = {};
  /// The weights to carry on took the same observations as plain numbers.
  bool was_trained_flat = false;

  /// Unset means the usual ones. With any, `layers` replace the dense trunk.
  std::optional<std::vector<Convolution>> convolutions = {};
  std::vector<std::size_t> layers = {};
  Activation activation = Activation::Relu;
  /// That of `layers`. Unset means `activation`.
  std::optional<Activation> dense_activation = {};
  bool has_prelu = false;
  /// The policy and the value share the convolutions, whatever `vf_share_layers` says.
  bool is_shared = false;

  /// If the observations are not pictures, the key in `needed_by` is an error, and those in
  /// `given_keys` get a notice.
  std::string needed_by = {};
  std::vector<std::string> given_keys = {};
};

struct RenderSettings {
  enum class Mode { Train, Render, TrainAndRender };

  Mode mode = Mode::Train;
  double seconds = 600;
  /// Empty means the trial's own.
  std::string dir = {};
  std::int64_t max_steps = 10'000;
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
  /// `num_workers` as it was given, which RLlib's environments are told.
  std::size_t remote_workers = 0;
  std::size_t envs_per_worker = 1;
  /// Steps of one copy between bootstraps; 0 for `auto`.
  std::size_t fragment = 0;
  bool takes_whole_episodes = false;
  bool explore = true;
  /// RLlib's `no_done_at_end`: every last observation is bootstrapped from.
  bool ignores_ends = false;
  FilterSettings filters = {};
  /// The rewards are scaled though the config does not say so, which earlier weights may overrule.
  bool scales_rewards_unasked = false;
  /// An Atari game is to go without the preprocessing of Mnih et al.
  bool plays_plain_atari = false;
  /// How many of the dense trunk's last layers are from `model/post_fcnet_hiddens`.
  std::size_t post_dense_layers = 0;

  bool shuffles_batches = true;
  double gamma = 0.99;
  Schedule learning_rate = 1e-4;
  std::string optimizer_name = "adam";
  OptimizerRule optimizer = {};
  /// Without the sizes that depend on the environment, which `fitted` adds.
  Network network = {};
  Vision vision = {};
  /// The policy and the value each get a trunk of their own.
  bool splits_trunk = false;
  bool has_given_trunk = false;
  bool has_given_activation = false;
  std::size_t longest_sequence = 20;
  Initialisation initialisation = {};
  Catalog::ModelMaker make_model = {};
  PlacementRequest placement = {};

  std::optional<std::uint64_t> seed = {};
  std::int64_t steps_per_iteration = 0;
  std::int64_t trained_per_iteration = 0;
  double seconds_per_iteration = 0;
  std::size_t episodes_in_mean = 100;
  /// The trial is done after so many steps, unless 0.
  std::int64_t total_steps = 0;
  std::optional<double> checkpoint_seconds = {};
  EvaluationSettings evaluation = {};
  Catalog::CallbacksMaker make_callbacks = {};
  Config callbacks_config = {};
  RenderSettings rendering = {};
  std::string previous_stage = {};
  /// Recordings that take the samplers' place.
  std::vector<std::string> inputs = {};
  /// Where to record: a directory, `logdir`, or nothing.
  std::string output = {};

  std::size_t copies() const { return workers * envs_per_worker; }
};

inline constexpr std::int64_t most_copies = 1'000'000;

/// The keys that every algorithm has.
void read_shared_keys(Keys& keys, const Catalog& catalog, Settings& settings);

/// The keys that RLlib's algorithms have besides. The trunk goes into `network.shared`.
void read_rllib_keys(Keys& keys, const Catalog& catalog, Settings& settings);

/// For actors with critics: gives each its own copy of the trunk, unless `vf_share_layers`.
void read_actor_critic_keys(Keys& keys, bool shares_by_default, Settings& settings);

/// The λ of GAE.
double read_lambda(Keys& keys);

/// RLlib's learners each take a batch and average their gradients, as one does with a larger batch.
std::size_t read_learners(Keys& keys);
/// The batch of all learners together, if the config gives it under `names` or for each learner.
std::optional<std::size_t> read_batch_size(Keys& keys, Names names);

/// Call it before any key is read.
void list_retired_keys(Keys& keys);
/// Says which of RLlib's other keys are harmless, and why the rest are refused.
void list_unread_keys(Keys& keys, const Settings& settings);

/// For `plays_plain_atari`, once the environment is known to be a game.
void leave_atari_plain(Settings& settings);

void read_model_keys(Keys& keys, const Catalog& catalog, Settings& settings);
void read_lstm_keys(Keys& keys, Settings& settings);
void choose_model(Keys& keys, const ConfigEntry& name, const Catalog& catalog, Settings& settings);
void use_ba3c_network(Vision& vision, std::size_t hidden = 512);
Activation activation_in(const ConfigEntry& name);

/// Throws `InputError` if the model does not suit the spaces, or is too large.
Network fitted(const Settings& settings, const EnvironmentSpec& spaces);
/// Notices for the keys that have no effect on that network.
std::vector<std::string> notices_of_fit(const Settings& settings, const EnvironmentSpec& spaces,
                                        const Network& network);

}  // namespace rung::rl::detail
