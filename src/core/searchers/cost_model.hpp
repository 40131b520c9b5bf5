#pragma once

#include <optional>
#include <span>

#include "core/searchers/features.hpp"
#include "core/searchers/history.hpp"

namespace rung::detail {

/// What configs cost, learnt from the latest trials. Under a time budget a cheap config is worth
/// more than an equally promising one that is slow.
class CostModel {
 public:
  explicit CostModel(const History& history);

  /// Relative to a typical trial. All are 0 unless time is short.
  Eigen::ArrayXd log_costs(std::span<const Point> points) const;

 private:
  std::optional<Features> features_;
  /// Of the logarithm of the seconds.
  std::optional<MaternProcess> process_;
  double typical_ = 0;
};

}  // namespace rung::detail
