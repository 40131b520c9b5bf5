#include "core/schedulers/mutation.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/config_access.hpp"
#include "core/base/paths.hpp"
#include "core/space/revision.hpp"

namespace rung::detail {
namespace {

double redrawn(const Dimension& dimension, Random& random) {
  return dimension.distribution ? dimension.distribution->draw(random)
                                : static_cast<double>(random.below(dimension.num_options));
}

double perturbed(const Dimension& dimension, double value, const std::vector<double>& factors,
                 Random& random) {
  if (!dimension.distribution) {
    const std::vector<std::size_t>& order = dimension.order;
    const auto last = static_cast<std::ptrdiff_t>(dimension.num_options) - 1;
    const std::ptrdiff_t rank =
        order.empty() ? static_cast<std::ptrdiff_t>(value)
                      : std::ranges::find(order, static_cast<std::size_t>(value)) - order.begin();
    const auto next = static_cast<std::size_t>(
        std::clamp<std::ptrdiff_t>(rank + (random.below(2) == 0 ? -1 : 1), 0, last));
    return static_cast<double>(order.empty() ? next : order[next]);
  }
  const double factor = factors[random.below(factors.size())];
  const double step = dimension.distribution->step();
  if (factor == 1) {
    return value;
  }
  if (value == 0 && step == 0) {
    return redrawn(dimension, random);
  }
  // At least one step, or small whole numbers would never move.
  const double change = value == 0 ? factor - 1 : value * (factor - 1);
  return value + (value == 0 || std::abs(change) < step ? std::copysign(step, change) : change);
}

/// The leaves of a config of the space, but with each chosen option whole.
std::vector<Field> settable_parts(const Config& config, const Space& space) {
  const Value& whole = ConfigAccess::peek(config);
  std::vector<Field> parts = leaves(whole);
  for (Field& part : parts) {
    for (const Dimension& dimension : space.dimensions()) {
      if (!dimension.distribution && part.key.starts_with(dimension.path + '/')) {
        part = {dimension.path, *whole.find(dimension.path)};
      }
    }
  }
  return parts;
}

/// The values of the dimensions in which two configs of a space differ, outer ones first.
std::vector<Field> changed_dimensions(const Config& parent, const Config& child,
                                      const Space& space) {
  const std::vector<std::optional<double>> before = space.locate(parent);
  const std::vector<std::optional<double>> after = space.locate(child);
  std::vector<Field> edits;
  for (const Dimension& dimension : space.dimensions()) {
    const bool is_in_last = !edits.empty() && paths_overlap(edits.back().key, dimension.path);
    if (after[dimension.index] && after[dimension.index] != before[dimension.index] &&
        !is_in_last && !dimension.is_grid) {
      edits.emplace_back(dimension.path, *ConfigAccess::peek(child).find(dimension.path));
    }
  }
  return edits;
}

/// The mutations may have conditions of their own. `changed` is a config of theirs.
Config without_inactive(const Config& child, const Config& parent, const Config& changed,
                        const Space& mutations) {
  const std::vector<std::optional<double>> located = mutations.locate(child);
  Value kept = ConfigAccess::peek(child);
  for (const Dimension& dimension : mutations.dimensions()) {
    const auto is_in_use = [&](const Dimension& other) {
      return other.path == dimension.path && located[other.index];
    };
    const bool is_in_both = ConfigAccess::peek(parent).find(dimension.path) != nullptr &&
                            ConfigAccess::peek(changed).find(dimension.path) != nullptr;
    const bool is_in_option = std::ranges::any_of(mutations.dimensions(), [&](const auto& outer) {
      return dimension.path.starts_with(outer.path + '/');
    });
    if (dimension.is_conditional && !is_in_both && !is_in_option &&
        std::ranges::none_of(mutations.dimensions(), is_in_use)) {
      kept.erase(dimension.path);
    }
  }
  return Config(kept);
}

/// Two changes of `base` as one, in which `first` wins. Null and nothing mean an absent entry.
std::optional<Value> merged_changes(const Value* base, const Value* first, const Value* second) {
  const auto is_map = [](const Value* value) {
    return value != nullptr && value->kind() == Value::Kind::Map;
  };
  if (!is_map(base) || !is_map(first) || !is_map(second)) {
    const bool is_untouched = base != nullptr && first != nullptr ? *base == *first : base == first;
    const Value* chosen = is_untouched ? second : first;
    return chosen != nullptr ? std::optional(*chosen) : std::nullopt;
  }
  Value merged = Value::map();
  for (const Value* side : {first, second}) {
    for (const Field& field : side->fields()) {
      const std::string& key = field.key;
      if (auto value = merged_changes(base->find(key), first->find(key), second->find(key))) {
        merged.set(key, std::move(*value));
      }
    }
  }
  return merged;
}

/// Applies the changes of `custom_explore_fn`, and updates the parameters that depend on them.
Config with_consequences(const Config& before, const Config& explored, const Space& space,
                         std::uint64_t seed) {
  const Value& base = ConfigAccess::peek(before);
  const Value& wanted = ConfigAccess::peek(explored);
  std::vector<Field> edits = leaves(wanted);
  for (Field& edit : edits) {
    // A plain value that has become a map is one edit.
    for (std::size_t end = edit.key.find('/'); end != std::string::npos;
         end = edit.key.find('/', end + 1)) {
      const std::string outer = edit.key.substr(0, end);
      const Value* old = end > 0 ? base.find(outer) : nullptr;
      if (const Value* now = wanted.find(outer);
          old != nullptr && now != nullptr && old->kind() != Value::Kind::Map) {
        edit = {outer, *now};
      }
    }
  }
  std::erase_if(edits,
                [&](const Field& edit) { return have_same_values(base, wanted, {edit.key}); });
  const Config revised = revise(space, before, edits, seed);
  return Config(merged_changes(&base, &wanted, &ConfigAccess::peek(revised)).value_or(wanted));
}

Config mutate_once(const Config& parent, const PopulationBasedTrainingOptions& options,
                   const Space& space, Random& random, const std::vector<std::string>& frozen) {
  const bool is_whole_space = options.hyperparam_mutations.dimensions().empty();
  const Space& mutations = is_whole_space ? space : options.hyperparam_mutations;
  const std::vector<std::optional<double>> before = mutations.locate(parent);
  const std::uint64_t seed = random.bits();
  const Config changed = mutations.build(
      [&](const Dimension& dimension) {
        const std::optional<double>& value = before[dimension.index];
        if (value && ((is_whole_space && dimension.is_grid) || is_frozen(dimension, frozen))) {
          return *value;
        }
        return !value || random.uniform() < options.resample_probability
                   ? redrawn(dimension, random)
                   : perturbed(dimension, *value, options.perturbation_factors, random);
      },
      seed);
  const std::vector<Field> edits = is_whole_space ? changed_dimensions(parent, changed, space)
                                                  : settable_parts(changed, mutations);
  const auto child_with = [&](const std::vector<Field>& some) {
    return without_inactive(revise(space, parent, some, seed), parent, changed,
                            options.hyperparam_mutations);
  };
  const auto can_restore = [&](const Config& child) {
    return have_same_values(ConfigAccess::peek(parent), ConfigAccess::peek(child), frozen);
  };
  Config child = is_whole_space ? changed : child_with(edits);
  if (!can_restore(child)) {
    // A frozen value may depend on other parameters, so each edit is tested for changing one.
    std::vector<Field> harmless;
    for (const Field& edit : edits) {
      harmless.push_back(edit);
      if (!can_restore(child_with(harmless))) {
        harmless.pop_back();
      }
    }
    child = harmless.empty() ? parent : child_with(harmless);
  }
  return options.custom_explore_fn
             ? with_consequences(child, options.custom_explore_fn(child, random), space, seed)
             : child;
}

}  // namespace

bool is_frozen(const Dimension& dimension, const std::vector<std::string>& frozen) {
  return std::ranges::any_of(frozen, [&](const std::string& path) {
    return dimension.path == path || dimension.path.starts_with(path + '/');
  });
}

Config mutate(const Config& parent, const PopulationBasedTrainingOptions& options,
              const Space& space, Random& random, const std::vector<std::string>& frozen) {
  constexpr int tries = 100;
  for (int tried = 0; tried < tries; ++tried) {
    if (Config child = mutate_once(parent, options, space, random, frozen); space.allows(child)) {
      return child;
    }
  }
  return parent;
}

Config with_missing_drawn(const Config& config, const Space& mutations, const Space& space,
                          std::uint64_t seed) {
  const std::vector<std::optional<double>> given = mutations.locate(config);
  Random random(seed);
  // What is given decides which conditional parameters are missing.
  const Config drawn = mutations.build(
      [&](const Dimension& dimension) {
        return given[dimension.index] ? *given[dimension.index] : redrawn(dimension, random);
      },
      seed);
  std::vector<Field> missing = settable_parts(drawn, mutations);
  std::erase_if(missing, [&](const Field& part) {
    return ConfigAccess::peek(config).find(part.key) != nullptr;
  });
  return revise(space, config, missing, seed);
}

}  // namespace rung::detail
