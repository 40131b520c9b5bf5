#include "schedulers/mutation.hpp"

#include <algorithm>
#include <cmath>

#include "api/config_access.hpp"
#include "api/paths.hpp"

namespace rung::detail {
namespace {

double redrawn(const Dimension& dimension, Random& random) {
  return dimension.distribution ? dimension.distribution->draw(random)
                                : static_cast<double>(random.below(dimension.num_options));
}

double perturbed(const Dimension& dimension, double value, const std::vector<double>& factors,
                 Random& random) {
  if (!dimension.distribution) {
    return std::clamp(value + (random.below(2) == 0 ? -1 : 1), 0.0,
                      static_cast<double>(dimension.num_options - 1));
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

Config overlaid(const Config& parent, const Config& changed, const Space& mutations) {
  Value kept = ConfigAccess::peek(parent);
  for (const Dimension& dimension : mutations.dimensions()) {
    if (dimension.is_conditional && ConfigAccess::peek(changed).find(dimension.path) == nullptr) {
      kept.erase(dimension.path);
    }
  }
  Config mutated(kept);
  for (const Field& part : settable_parts(changed, mutations)) {
    mutated = mutated.with(part.key, part.value);
  }
  return mutated;
}

}  // namespace

Config mutate(const Config& parent, const PopulationBasedTrainingOptions& options,
              const Space& space, Random& random) {
  const bool is_whole_space = options.hyperparam_mutations.dimensions().empty();
  const Space& mutations = is_whole_space ? space : options.hyperparam_mutations;
  const std::vector<std::optional<double>> before = mutations.locate(parent);
  const std::uint64_t seed = random.bits();
  const Config changed = mutations.build(
      [&](const Dimension& dimension) {
        const std::optional<double>& value = before[dimension.index];
        if (value && is_whole_space && dimension.is_grid) {
          return *value;
        }
        return !value || random.uniform() < options.resample_probability
                   ? redrawn(dimension, random)
                   : perturbed(dimension, *value, options.perturbation_factors, random);
      },
      seed);
  Config mutated = is_whole_space ? changed : overlaid(parent, changed, mutations);
  return options.custom_explore_fn ? options.custom_explore_fn(mutated, random) : mutated;
}

Config with_missing_drawn(const Config& config, const Space& mutations, std::uint64_t seed) {
  const std::vector<std::optional<double>> given = mutations.locate(config);
  Random random(seed);
  // What is given decides which conditional parameters are missing.
  const Config drawn = mutations.build(
      [&](const Dimension& dimension) {
        return given[dimension.index] ? *given[dimension.index] : redrawn(dimension, random);
      },
      seed);
  Config whole = config;
  for (const Field& part : settable_parts(drawn, mutations)) {
    if (ConfigAccess::peek(config).find(part.key) == nullptr) {
      whole = whole.with(part.key, part.value);
    }
  }
  return whole;
}

}  // namespace rung::detail
