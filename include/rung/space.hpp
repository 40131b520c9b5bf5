#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "rung/config.hpp"
#include "rung/distribution.hpp"
#include "rung/value.hpp"

namespace rung {

namespace detail {
struct Node;
struct Layout;
struct SpaceAccess;
}  // namespace detail

struct NamedParameter;

/// One part of a space: a constant, a distribution, a map in braces, or what `grid`, `choice`,
/// `list`, `when` and `computed` return. These nest freely.
class Parameter {
 public:
  template <class T>
    requires std::convertible_to<T, Value> && (!std::same_as<std::decay_t<T>, Value>)
  Parameter(T&& constant) : Parameter(Value(std::forward<T>(constant))) {}
  Parameter(const Value& constant);
  Parameter(const Distribution& distribution);
  Parameter(std::initializer_list<NamedParameter> entries);

 private:
  friend struct detail::SpaceAccess;
  explicit Parameter(std::shared_ptr<const detail::Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const detail::Node> node_;
};

struct NamedParameter {
  NamedParameter(std::string parameter_key, Parameter value)
      : key(std::move(parameter_key)), parameter(std::move(value)) {}

  std::string key;
  Parameter parameter;
};

/// Every option is tried, in every combination with the other grids.
Parameter grid(std::initializer_list<Parameter> options);
Parameter grid(const std::vector<Parameter>& options);
/// One option is picked. Options that are maps may hold parameters of their own.
Parameter choice(std::initializer_list<Parameter> options);
Parameter choice(const std::vector<Parameter>& options);
/// A choice among options that are listed in order, such as "low", "medium" and "high", so that
/// searchers take neighbours to be alike. A `choice` of numbers is ordered without it.
Parameter ordinal(std::initializer_list<Parameter> options);
Parameter ordinal(const std::vector<Parameter>& options);
Parameter list(std::initializer_list<Parameter> items);
Parameter list(const std::vector<Parameter>& items);
/// A map that is put together at run time; braces do the same.
Parameter map(const std::vector<NamedParameter>& entries);

template <std::convertible_to<Parameter> T>
Parameter grid(const std::vector<T>& options) {
  return grid(std::vector<Parameter>(options.begin(), options.end()));
}
template <std::convertible_to<Parameter> T>
Parameter choice(const std::vector<T>& options) {
  return choice(std::vector<Parameter>(options.begin(), options.end()));
}
template <std::convertible_to<Parameter> T>
Parameter ordinal(const std::vector<T>& options) {
  return ordinal(std::vector<Parameter>(options.begin(), options.end()));
}

/// A distribution or a choice with the value that you would use without tuning. The first trial has
/// the defaults, and searchers that learn look near them early on.
Parameter with_default(const Parameter& searched, const Value& value);

/// A map entry that exists only when the value at `path`, counted from the top of the space, is
/// one of `values`.
Parameter when(std::string path, std::initializer_list<Value> values, const Parameter& then);
Parameter when(std::string path, std::vector<Value> values, const Parameter& then);

/// A value worked out from the others, computed ones included. The function must depend on its
/// arguments alone, and may be called more than once for a trial.
Parameter computed(std::function<Value(const Config&)> function);
Parameter computed(std::function<Value(const Config&, Random&)> function);

/// One thing that a searcher has to choose.
struct Dimension {
  /// Its place in `Space::dimensions()`. Paths can repeat, in different options of a choice.
  std::size_t index = 0;
  std::string path = {};
  /// Set for a number; otherwise the searcher picks one of `num_options`.
  std::optional<Distribution> distribution = {};
  std::size_t num_options = 0;
  bool is_grid = false;
  /// Whether some configs lack it.
  bool is_conditional = false;
  /// The positions of its options from the lowest to the highest; empty if they have no order.
  std::vector<std::size_t> order = {};
  /// Its default, as a number or an option's position.
  std::optional<double> default_choice = {};
};

/// The configs to search: `{{"lr", loguniform(1e-4, 1e-1)}, {"width", grid({64, 128})}}`.
///
/// A space never changes, and copies are cheap.
class Space {
 public:
  Space();
  Space(std::initializer_list<NamedParameter> entries);
  explicit Space(const std::vector<NamedParameter>& entries);
  /// Reads the form that `to_value` writes, such as `{"lr": {"loguniform": [1e-4, 1e-1]}}`. It
  /// refuses a range as NNI, Weights & Biases or Hydra writes it, and shows rung's spelling.
  explicit Space(const Value& form);

  /// The space without the configs for which the rule gives true. A rule that asks for the value of
  /// an inactive parameter does not apply. It must depend on the config alone, and may be called
  /// from any thread. `name` is for messages, and a resume compares it. Throws `InputError` if less
  /// than about one config in 10,000 is left.
  [[nodiscard]] Space forbid(std::function<bool(const Config&)> rule, std::string name = {}) const;
  /// Whether no rule forbids it. Of the members below, only `build` can give one that is forbidden.
  bool allows(const Config& config) const;

  /// Sorted by path, except that those inside options follow the order of the options.
  const std::vector<Dimension>& dimensions() const;

  /// The config for a searcher's choices. `choose` is asked for each dimension that is in use, and
  /// answers with an option's position or a number, which is moved to the nearest possible one.
  /// `seed` feeds computed parameters.
  Config build(const std::function<double(const Dimension&)>& choose, std::uint64_t seed = 0) const;

  /// The other way round: for each dimension, the choice that gives this config, or nothing if the
  /// config does not use it or has a value that it cannot give. A number may be out of bounds.
  std::vector<std::optional<double>> locate(const Config& config) const;

  /// A random config, with grids drawn like choices. A parameter's draw depends only on the seed
  /// and its path, so adding another leaves it unchanged.
  Config sample(std::uint64_t seed) const;

  /// The number of grid combinations: 1 without grids.
  std::int64_t grid_size() const;
  /// One combination, with the other parameters drawn as by `sample`. The first grid by path
  /// changes fastest. The cost does not depend on the size of the grid.
  Config grid_point(std::int64_t index, std::uint64_t seed) const;

  /// Whether the space can give this config. Computed values are taken on trust.
  bool contains(const Config& config) const;

  /// A computed parameter is written as `{"computed": null}`, which cannot be read back. The rules
  /// of `forbid` are not written.
  Value to_value() const;

 private:
  friend struct detail::SpaceAccess;

  std::shared_ptr<const detail::Layout> layout_;
};

}  // namespace rung
