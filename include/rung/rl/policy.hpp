#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rung/config.hpp"
#include "rung/random.hpp"
#include "rung/result.hpp"
#include "rung/rl/catalog.hpp"
#include "rung/rl/environment.hpp"

namespace rung::rl {

struct EvaluationOptions {
  std::int64_t episodes = 10;
  std::uint64_t seed = 0;
  /// Draw actions as in training, instead of taking the best.
  bool explore = false;
  /// Unset means those of the training.
  std::optional<std::string> env = {};
  std::optional<Config> env_config = {};
  /// The most to keep busy; 0 for all. The result does not depend on it.
  int cpus = 0;
};

/// The fields that `EvaluationOptions` has too mean the same.
struct PlayOptions {
  std::int64_t episodes = 1;
  std::uint64_t seed = 0;
  bool explore = false;
  std::optional<std::string> env = {};
  std::optional<Config> env_config = {};
  /// Each episode is cut off after so many.
  std::int64_t max_steps = 10'000;
};

/// An action that holds its own numbers.
struct ChosenAction {
  std::vector<float> values = {};

  /// As in `Action`.
  int index(std::size_t i = 0) const { return Action(values).index(i); }
  float operator[](std::size_t i) const { return values[i]; }
  /// Converts to the action that `Environment::step` takes.
  operator Action() const { return Action(values); }
};

/// A trained policy, on the CPU, for one thread at a time. It takes observations and gives actions
/// in the environment's own units.
class Policy {
 public:
  /// Reads a checkpoint, an exported model, or the `policy.safetensors` in either. Throws
  /// `InputError` for anything else. The catalog must have the custom model, if one was trained.
  explicit Policy(const std::filesystem::path& saved, const Catalog& catalog = {});
  Policy(Policy&&) noexcept;
  Policy& operator=(Policy&&) noexcept;
  ~Policy();

  const EnvironmentSpec& spec() const;

  /// Forgets the frames that it has seen, and an LSTM's state.
  void begin_episode();
  /// The best action.
  ChosenAction act(std::span<const float> observation);
  /// An action drawn as in training.
  ChosenAction act(std::span<const float> observation, Random& random);

  /// Plays whole episodes. The result has `episode_reward_mean` and its like.
  Result evaluate(const EvaluationOptions& options = {});
  /// Plays episodes one after another, and writes them as a GIF. The result is as above.
  Result play(const std::filesystem::path& gif_file, const PlayOptions& options = {});

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace rung::rl
