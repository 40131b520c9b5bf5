#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "rung/image.hpp"
#include "rung/random.hpp"
#include "rung/value.hpp"

namespace rung::rl {

struct ImageShape {
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 0;

  std::size_t size() const { return height * width * channels; }
  friend bool operator==(const ImageShape&, const ImageShape&) = default;
};

/// A picture among the numbers of an observation, laid out as an `Image` is.
struct Inset {
  /// Where its numbers begin.
  std::size_t first = 0;
  ImageShape shape = {};
  /// Its levels are reals, and any bounds stand for black and white. Otherwise they are bytes.
  bool has_reals = false;
  /// It may be a board or a table, so it stays plain numbers unless the config has convolutions.
  bool is_optional = false;

  friend bool operator==(const Inset&, const Inset&) = default;
};

/// Vectors of reals. A bound may be infinite.
struct Box {
  std::vector<float> low = {};
  std::vector<float> high = {};
  /// Set if they are pictures.
  ImageShape image = {};
  /// Or else the pictures among them, in their order.
  std::vector<Inset> insets = {};

  bool is_image() const { return image.size() > 0; }
  std::size_t size() const { return low.size(); }
  friend bool operator==(const Box&, const Box&) = default;
};

Box box(std::vector<float> low, std::vector<float> high);
Box unbounded(std::size_t size);
/// Pictures, laid out as an `Image` is, with values from 0 to 255. rung keeps them as bytes.
Box pixels(ImageShape shape);
/// The numbers of one part after another, such as a camera's `pixels` and a `box` of joint angles.
Box observation_tuple(const std::vector<Box>& parts);

/// One of `choices`, or a point in `range` if there are none.
struct ActionSpace {
  int choices = 0;
  Box range = {};
  /// Set if some numbers of the point are choices: for each number its count, or 0 for a real.
  std::vector<int> choice_counts = {};

  bool is_discrete() const { return choices > 0; }
  /// How many numbers one action takes.
  std::size_t size() const { return is_discrete() ? 1 : range.size(); }
  friend bool operator==(const ActionSpace&, const ActionSpace&) = default;
};

ActionSpace discrete(int choices);
ActionSpace continuous(std::vector<float> low, std::vector<float> high);
/// Several choices at once, each from 0.
ActionSpace multi_discrete(const std::vector<int>& choices);
/// The numbers of one part after another.
ActionSpace action_tuple(const std::vector<ActionSpace>& parts);

/// What an environment takes and gives. It must not change.
struct EnvironmentSpec {
  Box observations = {};
  ActionSpace actions = {};
  /// rung cuts episodes off after so many steps; 0 for never.
  std::int64_t time_limit = 0;
  /// The default of the config's `clip_rewards`.
  bool clip_rewards = false;
  /// Sets the pace of a rendered episode.
  double steps_per_second = 30;
  /// Become warnings of the run.
  std::vector<std::string> notices = {};
};

/// A view of one action, good during the call that receives it.
class Action {
 public:
  Action() = default;
  explicit Action(std::span<const float> values) : values_(values) {}

  /// The choice in a discrete space, from 0. Among several, `i` is its place in the action.
  int index(std::size_t i = 0) const { return static_cast<int>(values_[i]); }
  float operator[](std::size_t i) const { return values_[i]; }
  std::span<const float> values() const { return values_; }

 private:
  std::span<const float> values_;
};

struct Outcome {
  double reward = 0;
  /// The episode has ended, and nothing more could have been earned.
  bool terminated = false;
  /// The episode is cut off, so the value of its last observation still counts.
  bool truncated = false;
  /// The episode goes on, but what it earns from here is no credit to the steps so far.
  bool lost_life = false;
};

/// One copy of a task, used from one thread at a time. Draw all randomness from `random`, and
/// write the whole observation in every call: it does not hold the last one.
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  virtual ~Environment() = default;

  virtual EnvironmentSpec spec() const = 0;
  virtual void reset(std::span<float> observation, Random& random) = 0;
  virtual Outcome step(Action action, std::span<float> observation, Random& random) = 0;

  /// Without these two, a checkpoint is restored by playing the episode's actions again. That is
  /// exact unless something lasts from one episode to the next.
  virtual Value save() const { return {}; }
  virtual void restore(const Value& /*state*/) {}

  /// The present state, always at one size. Without it, only pictures that are observed are shown.
  virtual Image render() { return {}; }
};

/// Many copies of a task that step in one call. rung makes one of these from any `Environment`;
/// write your own for a simulator that is faster in batches.
class VectorEnvironment {
 public:
  VectorEnvironment() = default;
  VectorEnvironment(const VectorEnvironment&) = delete;
  VectorEnvironment& operator=(const VectorEnvironment&) = delete;
  virtual ~VectorEnvironment() = default;

  virtual EnvironmentSpec spec() const = 0;
  /// The seed and the actions should decide the whole episode.
  virtual void reset(std::size_t copy, std::uint64_t seed, std::span<float> observation) = 0;
  /// Steps the `copies`, which are in rising order. The other spans have a row for each of them.
  virtual void step(std::span<const std::size_t> copies, std::span<const float> actions,
                    std::span<float> observations, std::span<Outcome> outcomes) = 0;

  /// As in `Environment`.
  virtual Value save(std::size_t /*copy*/) const { return {}; }
  virtual void restore(std::size_t /*copy*/, const Value& /*state*/) {}
  virtual Image render(std::size_t /*copy*/) { return {}; }
};

}  // namespace rung::rl
