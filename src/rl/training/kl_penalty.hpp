#pragma once

#include <algorithm>

#include "rl/base/snapshot.hpp"

namespace rung::rl::detail {

/// The weight of a KL term, which adapts so that updates stay near a target size.
struct KlPenalty {
  /// It grows by half above `high` times the target, and shrinks by `shrink` below `low` times.
  double high;
  double low;
  double shrink;
  double target = 0;
  double initial = 0;
  double weight = 0;

  void adapt(double kl) {
    if (kl > high * target) {
      // Beyond this, the squares that Adam keeps would overflow.
      weight = std::min(weight * 1.5, 1e12);
    } else if (kl < low * target) {
      weight *= shrink;
    }
  }

  void save(Snapshot& saved) const {
    saved.metadata.set("kl", {{"initial", initial}, {"weight", weight}});
  }

  /// A changed starting weight replaces the adapted one.
  void restore(const Snapshot& saved) {
    if (required_field<double>(saved.metadata, "kl/initial") == initial) {
      weight = required_field<double>(saved.metadata, "kl/weight");
    }
  }
};

}  // namespace rung::rl::detail
