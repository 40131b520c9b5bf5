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
  Config mutated = is_whole_space ? changed : parent;
  if (!is_whole_space) {
    for (const Field& leaf : leaves(ConfigAccess::peek(changed))) {
      mutated = mutated.with(leaf.key, leaf.value);
    }
  }
  return options.custom_explore_fn ? options.custom_explore_fn(mutated, random) : mutated;
}

Config with_missing_drawn(const Config& config, const Space& mutations, std::uint64_t seed) {
  Config whole = config;
  const Config drawn = mutations.sample(seed);
  for (const Field& leaf : leaves(ConfigAccess::peek(drawn))) {
    if (ConfigAccess::peek(config).find(leaf.key) == nullptr) {
      whole = whole.with(leaf.key, leaf.value);
    }
  }
  return whole;
}

}  // namespace rung::detail
