#pragma once

#include <algorithm>
#include <atomic>

namespace rung::detail {

/// How long a worker may be silent once the time budget is spent. Any thread may use it.
class Grace {
 public:
  enum class Work { Step, Save };

  explicit Grace(double least_seconds) : least_seconds_(least_seconds) {}

  /// Notes that a trial has needed this long for a step or a save, so others are allowed as long.
  void note(Work work, double seconds) {
    std::atomic<double>& longest = work == Work::Step ? longest_step_ : longest_save_;
    for (double known = longest; known < seconds;) {
      if (longest.compare_exchange_weak(known, seconds)) {
        break;
      }
    }
  }

  double seconds_for(Work work) const {
    // A save that is cut off loses every step since the one before, so it gets far longer.
    return work == Work::Step ? std::max(least_seconds_, 2 * longest_step_)
                              : std::max(10 * least_seconds_, 2 * longest_save_);
  }

 private:
  double least_seconds_;
  std::atomic<double> longest_step_ = 0;
  std::atomic<double> longest_save_ = 0;
};

}  // namespace rung::detail
