#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "rl/environments/observation_parts.hpp"
#include "rl/networks/fused_trainer.hpp"
#include "rl/networks/learner.hpp"
#include "rl/sampling/experience.hpp"
#include "rl/sampling/exploration.hpp"
#include "rl/sampling/frame_stacker.hpp"
#include "rl/sampling/rollout.hpp"

namespace rung::rl::detail {

struct SamplerSpec {
  /// For messages.
  std::string env = {};
  std::size_t copies = 1;
  /// The number that callbacks see for this sampler's first copy.
  std::size_t first_copy = 0;
  std::int64_t time_limit = 0;
  Distribution policy = {};
  Affine actions = {};
  /// An evaluation stores no steps, and asks the network for no values.
  bool is_evaluation = false;
  std::uint64_t seed = 0;
  /// Even an episode that terminates is bootstrapped.
  bool ignores_ends = false;
  ObservationParts observations = ObservationParts();
  Frames frames = {};
  std::size_t state_size = 0;
};

/// Plays copies of an environment in lockstep, with one inference for all of them.
class Sampler {
 public:
  /// No new episode begins once both counts are reached.
  struct Quota {
    std::int64_t steps = 0;
    std::int64_t episodes = 0;
  };

  Sampler(SamplerSpec spec, std::shared_ptr<VectorEnvironment> environment, Experience& experience);

  /// Adds `steps` of each copy to the rollout. Episodes carry on in the next call.
  void take_steps(std::size_t steps, Inference& network, const Exploration& exploration,
                  Rollout& rollout);
  /// Plays every episode to its end, so that short ones are not favoured.
  void play_episodes(Quota quota, Inference& network, const Exploration& exploration,
                     Rollout& rollout);

  /// One for each copy, in place of the exploration's.
  void set_epsilons(std::vector<double> epsilons) { epsilons_ = std::move(epsilons); }
  /// The episodes of earlier copies are counted, but their rewards and metrics are left out.
  void list_episodes_from(std::size_t copy) { first_listed_ = copy; }

  Value save() const;
  /// Returns false if an episode could not be carried on. A new one then takes its place.
  bool restore(const Value& metadata);

  /// For fused trials, whose environments save a list of numbers.
  std::vector<CopyState> copy_states() const;
  void set_copy_states(std::span<const CopyState> states);
  std::int64_t time_limit() const { return spec_.time_limit; }

 private:
  struct Copy {
    Episode episode = {};
    bool has_begun = false;
    bool is_playing = false;
    std::uint64_t seed = 0;
    double discounted_sum = 0;
    /// The latest observation, as the network sees it.
    std::vector<float> observation = {};
    std::vector<std::uint8_t> frames = {};
    std::vector<float> state = {};
    /// Rows that wait for their trajectory's end: observation, state, action, outputs, log
    /// probability, value, reward.
    std::vector<float> pending = {};
    std::vector<std::uint8_t> pending_frames = {};
    /// Only for an environment that cannot save: the episode's actions, and the latest
    /// observation without its pictures.
    bool needs_replay = false;
    std::vector<float> history = {};
    std::vector<float> raw_observation = {};
  };

  void begin_episode(std::size_t index);
  void advance(Inference& network, const Exploration& exploration, Rollout& rollout);
  void act(Inference& network, const Exploration& exploration);
  void record_step(std::size_t row, Rollout& rollout);
  void keep_pending(std::size_t row);
  void move_on(std::size_t row);
  void end_trajectory(Copy& copy, bool is_terminal, Rollout& rollout) const;
  void check_finite(std::span<const float> numbers, const char* what) const;
  bool restore_copy(std::size_t index, const Value& metadata);
  bool replay(std::size_t index);

  SamplerSpec spec_;
  std::shared_ptr<VectorEnvironment> environment_;
  Experience& experience_;
  FrameStacker stacker_;
  /// Without its pictures.
  std::size_t observation_size_;
  std::size_t raw_size_;
  std::size_t output_size_;
  std::size_t action_size_;
  Random episode_seeds_;
  Random action_noise_;
  std::vector<Copy> copies_;
  std::vector<double> epsilons_;
  std::size_t first_listed_ = 0;

  /// The copies in this step, and a row for each of them.
  std::vector<std::size_t> playing_;
  std::vector<float> observations_, raw_observations_, outputs_, values_, log_probs_;
  std::vector<float> actions_, scaled_actions_, states_;
  std::vector<std::uint8_t> frames_;
  std::vector<Outcome> outcomes_;
};

}  // namespace rung::rl::detail
