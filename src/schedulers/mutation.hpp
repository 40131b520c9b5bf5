#pragma once

#include "rung/schedulers/population_based_training.hpp"

namespace rung::detail {

/// A config near `parent`, within the bounds and of the types of the options' mutations, or else of
/// `space`.
Config mutate(const Config& parent, const PopulationBasedTrainingOptions& options,
              const Space& space, Random& random);

/// The config with draws for those of the mutations' parameters that it lacks.
Config with_missing_drawn(const Config& config, const Space& mutations, std::uint64_t seed);

}  // namespace rung::detail
