#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>

#include "search/unit_cube.hpp"

namespace rung::detail {

/// The configs that have been given out, by what a searcher chose for them.
class TriedPoints {
 public:
  explicit TriedPoints(const UnitCube& cube) : cube_(cube) {}

  /// It takes a point from `UnitCube::locate`.
  void add(const Point& located);
  bool has(const Config& config) const;
  /// Nothing if the space is used up.
  std::optional<Config> find_untried(std::uint64_t seed) const;

 private:
  const UnitCube& cube_;
  std::unordered_set<std::string> keys_;
};

}  // namespace rung::detail
