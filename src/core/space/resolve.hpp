#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/config_access.hpp"
#include "core/space/layout.hpp"

namespace rung::detail {

using Chooser = std::function<double(const Dimension&)>;

/// Turns a space into one config. Values in `fixed`, if it is given, take the place of choices.
Config resolve(const Layout& layout, const Chooser& choose, std::uint64_t seed,
               const Value* fixed = nullptr);

/// What a new config takes over from an earlier one, by the node that it stands for.
struct Carried {
  Value earlier = {};
  /// Values that are kept unchanged.
  std::map<const Node*, Value> values = {};
  /// Computed values, kept unless their function reads something that differs from `earlier`.
  std::map<const Node*, Value> computed = {};
  /// The entries of a map that the space knows nothing of.
  std::map<const Node*, Value::Map> extras = {};
  /// By dimension.
  std::map<std::size_t, std::size_t> options = {};
};

/// As `resolve`, drawing at random what is not carried over.
Config draw_the_rest(const Layout& layout, const Carried& carried, std::uint64_t seed);

/// What a draw does not leave to chance.
struct Held {
  /// By dimension. Without them, grids are drawn too.
  const std::vector<std::size_t>* grid_options = nullptr;
  const Value* fixed = nullptr;
  bool takes_defaults = false;
};

/// As `resolve`, drawing at random. The config may be a forbidden one.
Config draw(const Layout& layout, std::uint64_t seed, const Held& held);

/// Tells `observer` what the conditions and computed parameters of a finished config read.
void note_dependencies(const Layout& layout, const Config& config,
                       const std::shared_ptr<ReadObserver>& observer);

/// Whether a node agrees with a value, which may leave parts out or lie out of bounds.
bool agrees(const Node& node, const Value& given);

/// The first option of a grid or a choice that agrees with a value, which may leave parts out.
std::optional<std::size_t> matching_option(const Node& node, const Value& given);

std::vector<std::optional<double>> locate(const Layout& layout, const Value& config);

/// Whether the tree can give exactly this config.
bool can_give(const Node& root, const Value& config);

}  // namespace rung::detail
