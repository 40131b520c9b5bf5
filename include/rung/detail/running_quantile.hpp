#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <queue>
#include <vector>

namespace rung::detail {

/// The point between two neighbouring scores, either of which may be infinite.
inline double interpolate(double low, double high, double fraction) {
  return fraction == 0 || std::isinf(low) ? low : low + (fraction * (high - low));
}

/// One exact, linearly interpolated quantile of a growing set. Two heaps meet at the quantile, so
/// reading it costs the same however many scores there are.
class RunningQuantile {
 public:
  explicit RunningQuantile(double quantile) : quantile_(quantile) {}

  std::size_t size() const { return lower_.size() + upper_.size(); }

  void add(double score) {
    if (lower_.empty() || score <= lower_.top()) {
      lower_.push(score);
    } else {
      upper_.push(score);
    }
    const std::size_t wanted = static_cast<std::size_t>(position()) + 1;
    if (lower_.size() > wanted) {
      upper_.push(lower_.top());
      lower_.pop();
    } else if (lower_.size() < wanted) {
      lower_.push(upper_.top());
      upper_.pop();
    }
  }

  /// There must be a score.
  double value() const {
    const double fraction = position() - std::floor(position());
    return upper_.empty() ? lower_.top() : interpolate(lower_.top(), upper_.top(), fraction);
  }

 private:
  double position() const { return static_cast<double>(size() - 1) * quantile_; }

  double quantile_;
  std::priority_queue<double> lower_;
  std::priority_queue<double, std::vector<double>, std::greater<>> upper_;
};

}  // namespace rung::detail
