#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "rung/value.hpp"

namespace rung::detail {

struct Layout;

/// Numbers the combinations of a space's grids without listing them. A grid that only matters
/// under some options of another multiplies those options alone, so no combination repeats.
class GridWalk {
 public:
  GridWalk() = default;
  /// Grids that have a value in `fixed`, if it is given, are held at that value.
  GridWalk(const Layout& layout, const Value* fixed);

  std::int64_t size() const { return kept_ ? std::ssize(*kept_) : size_; }
  /// Leaves out the combinations for whose options `keeps` is false, which takes listing them all.
  void filter(const std::function<bool(const std::vector<std::size_t>&)>& keeps);

  /// The option of each grid, by dimension.
  std::vector<std::size_t> options(std::int64_t index) const;

 private:
  struct Branch {
    std::size_t option = 0;
    /// The grids that open up under this option.
    std::vector<std::size_t> axes;
    /// The combinations of this branch and those before it.
    std::int64_t end = 0;
  };

  std::int64_t measure(const std::vector<std::size_t>& axes);
  void decode(const std::vector<std::size_t>& axes, std::int64_t index,
              std::vector<std::size_t>& options) const;

  /// By dimension; empty for those that are not grids.
  std::vector<std::vector<Branch>> branches_;
  std::vector<std::size_t> roots_;
  std::int64_t size_ = 1;
  std::optional<std::vector<std::int64_t>> kept_;
};

}  // namespace rung::detail
