#include "space/points.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "api/paths.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"
#include "space/resolve.hpp"
#include "text/strings.hpp"

namespace rung::detail {
namespace {

/// Refuses a point whose keys do not all reach the config, whatever is drawn for the rest.
void check_point(const Layout& layout, const Value& point, std::string_view name) {
  // A conditional key reaches only the configs in which its parent has the right value.
  constexpr std::uint64_t tries = 64;
  std::vector<std::string> missing = leaf_paths(point);
  Config config;
  for (std::uint64_t seed = 0; seed < tries && !missing.empty(); ++seed) {
    config = draw(layout, seed, nullptr, &point);
    std::erase_if(missing, [&](const std::string& path) { return config.contains(path); });
  }
  if (!missing.empty()) {
    throw InputError(
        std::string(name) + " has " + in_quotes(missing[0]) +
        ", which the space does not have or leaves out for this point; " +
        detail::suggest_names(missing[0], leaf_paths(config.to_value()), "parameters"));
  }
}

}  // namespace

Config complete_point(const Space& space, const Config& point, std::uint64_t seed,
                      std::string_view name) {
  const Layout& layout = SpaceAccess::layout(space);
  check_point(layout, ConfigAccess::peek(point), name);
  return draw(layout, seed, nullptr, &ConfigAccess::peek(point));
}

Points::Points(Space space, const std::vector<Config>& points, bool walk_grids)
    : space_(std::move(space)), walk_grids_(walk_grids) {
  const Layout& layout = SpaceAccess::layout(space_);
  for (const Config& point : points) {
    const Value& fixed = ConfigAccess::peek(point);
    check_point(layout, fixed, "points_to_evaluate[" + std::to_string(entries_.size()) + "]");
    GridWalk walk = walk_grids ? GridWalk(layout, &fixed) : GridWalk();
    const std::int64_t room = std::numeric_limits<std::int64_t>::max() - num_trials();
    const std::int64_t end = num_trials() + std::min(walk.size(), room);
    entries_.push_back({.point = point, .walk = std::move(walk), .end = end});
  }
}

Config Points::config(std::int64_t index, std::uint64_t seed) const {
  const auto entry = std::ranges::upper_bound(entries_, index, {}, &Entry::end);
  const std::int64_t first = entry == entries_.begin() ? 0 : std::prev(entry)->end;
  const std::vector<std::size_t> options = entry->walk.options(index - first);
  return draw(SpaceAccess::layout(space_), seed, walk_grids_ ? &options : nullptr,
              &ConfigAccess::peek(entry->point));
}

}  // namespace rung::detail
