#pragma once

#include <string>
#include <vector>

#include "rung/schedulers/population_based_training.hpp"

namespace rung::detail {

/// Whether the dimension is at one of the paths, or under one.
bool is_frozen(const Dimension& dimension, const std::vector<std::string>& frozen);

/// A config near `parent`, within the bounds and of the types of the options' mutations, or else of
/// `space`, whose computed and conditional parameters follow. The values at the `frozen` paths
/// stay, unless `custom_explore_fn` changes them. It is `parent` itself if the space forbids all
/// that is tried.
Config mutate(const Config& parent, const PopulationBasedTrainingOptions& options,
              const Space& space, Random& random, const std::vector<std::string>& frozen = {});

/// The config with draws for those of the mutations' parameters that it lacks, but for those that
/// `space` leaves out of it on purpose.
Config with_missing_drawn(const Config& config, const Space& mutations, const Space& space,
                          std::uint64_t seed);

}  // namespace rung::detail
