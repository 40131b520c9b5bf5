#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rung/objective.hpp"
#include "rung/space.hpp"
#include "rung/value.hpp"

namespace rung {

/// The experiment, as a scheduler or searcher needs to know it.
struct MethodContext {
  Space space = {};
  Objective objective = Objective();
  std::uint64_t seed = 0;
  std::vector<Objective> other_objectives = {};
  std::vector<Constraint> constraints = {};
  /// Whether it is a `Study`, whose trials pause and restart without checkpoints.
  bool is_hosted = false;
  /// Whether `num_samples` is `unlimited`.
  bool is_unlimited = false;
  /// For a searcher: the result field that the scheduler counts time in.
  std::string time_attr = "training_iteration";
  /// `Preflight::checkpoints_depend_on`.
  std::vector<std::string> checkpoints_depend_on = {};
  /// `StopOptions::at_least`.
  std::map<std::string, double> stop_at_least = {};
  /// Whether trials have an end of their own, as functions and programs do. A class steps on.
  bool trials_end = false;
  /// On a resume, the method's `settings` as they were stored. What it derived from the experiment
  /// then should stay as it was.
  Value stored_settings = {};
  /// Each trial's share of the time budget: 0 for unlimited trials, and infinite if there is no
  /// budget or the run is to be reproducible.
  double seconds_per_trial = std::numeric_limits<double>::infinity();
  /// Whether rung chose `num_samples`, so that nobody has asked for a config to be repeated.
  bool has_default_num_samples = false;
};

/// What schedulers and searchers have in common.
///
/// Their const members decide and their `on_` members remember. A resume makes a new copy and
/// replays the stored events into the `on_` members alone, so a method that changes state nowhere
/// else, and derives its randomness from the seeds it is given, resumes exactly with no storage
/// code. Calls to one copy are never concurrent. An exception ends the run, which stays resumable.
class Method {
 public:
  virtual ~Method() = default;

  /// A resume is refused if the name or the settings differ from the stored ones. So leave an
  /// option that is added later out of the settings while it has its default.
  virtual std::string name() const = 0;
  virtual Value settings() const { return {}; }

  /// Called first, once. Throw `InputError` to refuse the experiment.
  virtual void setup(const MethodContext& /*context*/) {}

  /// Only for a wrapper around a black box whose state changes when it decides. If this returns
  /// bytes, they are stored with every decision, and a resume calls `load_state` with the last of
  /// them in place of replaying the events that they already hold.
  virtual std::optional<std::string> save_state() const { return std::nullopt; }
  virtual void load_state(std::string_view /*state*/) {}

 protected:
  Method() = default;
  Method(const Method&) = default;
  Method(Method&&) = default;
  Method& operator=(const Method&) = default;
  Method& operator=(Method&&) = default;
};

/// Holds a scheduler or a searcher, and gives each run a copy of its own.
template <class Base>
class AnyMethod {
 public:
  template <std::derived_from<Base> T>
    requires std::copy_constructible<T>
  AnyMethod(T prototype)
      : make_([held = std::move(prototype)] { return std::make_unique<T>(held); }) {}

  /// For a method that cannot be copied.
  static AnyMethod from_factory(std::function<std::unique_ptr<Base>()> make) {
    AnyMethod method;
    method.make_ = std::move(make);
    return method;
  }

  /// What an experiment has where none is named: rung may take another that suits it better.
  static AnyMethod by_default(AnyMethod fallback) {
    fallback.is_default_ = true;
    return fallback;
  }

  std::unique_ptr<Base> make() const { return make_(); }
  bool is_default() const { return is_default_; }

 private:
  AnyMethod() = default;

  std::function<std::unique_ptr<Base>()> make_;
  bool is_default_ = false;
};

}  // namespace rung
