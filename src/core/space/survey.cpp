#include "core/space/survey.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "core/base/config_access.hpp"
#include "core/space/points.hpp"
#include "rung/random.hpp"

namespace rung::detail {
namespace {

constexpr std::int64_t most_surveyed_combinations = 64;
constexpr std::uint64_t most_surveyed_turns = 256;
constexpr std::uint64_t surveyed_draws = 16;

/// Each dimension gives its options in turn, counting only the configs that have it, so the options
/// inside an option get their turns too.
void add_each_option(const Space& space, std::vector<Config>& configs) {
  std::vector<std::size_t> turns(space.dimensions().size());
  const auto has_shown_all = [&](const Dimension& dimension) {
    return turns[dimension.index] >= dimension.num_options;
  };
  for (std::uint64_t seed = 0;
       seed < most_surveyed_turns && !std::ranges::all_of(space.dimensions(), has_shown_all);
       ++seed) {
    Random random(seed);
    const auto choose = [&](const Dimension& dimension) {
      if (dimension.distribution) {
        return dimension.distribution->draw(random);
      }
      const std::size_t turn = turns[dimension.index]++;
      // Later turns are random, since dimensions that cycle in step would miss most combinations.
      return static_cast<double>(
          turn < dimension.num_options ? turn : random.below(dimension.num_options));
    };
    configs.push_back(space.build(choose, seed));
  }
}

}  // namespace

std::vector<Config> survey(const Space& space, const std::vector<Config>& points) {
  const Points completed(space, points, false);
  std::vector<Config> configs;
  configs.reserve(points.size());
  for (std::int64_t index = 0; index < completed.num_trials(); ++index) {
    configs.push_back(completed.config(index, 0));
  }
  for (std::int64_t index = 0; index < std::min(space.grid_size(), most_surveyed_combinations);
       ++index) {
    configs.push_back(space.grid_point(index, static_cast<std::uint64_t>(index)));
  }
  add_each_option(space, configs);
  for (std::uint64_t seed = 0; seed < surveyed_draws; ++seed) {
    configs.push_back(space.sample(seed));
  }
  std::set<std::string> seen;
  std::vector<Config> distinct;
  for (Config& config : configs) {
    if (space.allows(config) && seen.insert(to_string(ConfigAccess::peek(config))).second) {
      distinct.push_back(std::move(config));
    }
  }
  return distinct;
}

}  // namespace rung::detail
