#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "rung/trial_info.hpp"

namespace rung::detail {

/// Something for the searcher's observers.
struct Notice {
  enum class Kind { Add, Result, Pause, Restart, End, Past };

  Kind kind = Kind::Add;
  TrialId trial = 0;
  Config config = {};
  Value note = {};
  Result result = {};
  StopReason reason = StopReason::Completed;
};

/// Puts notices into an order that does not depend on which trial finishes first. All that a trial
/// did is passed on once it has ended and `lag` trials, itself included, have been added.
class NoticeDelay {
 public:
  explicit NoticeDelay(std::size_t lag) : lag_(lag) {}

  /// Returns those that are now due.
  std::vector<Notice> take(const Notice& notice);
  /// Whether the next trial would have to know of one that has not ended.
  bool is_waiting() const { return held_.size() >= lag_; }

 private:
  struct Trial {
    TrialId id = 0;
    std::vector<Notice> notices = {};
  };

  std::size_t lag_;
  /// Oldest first.
  std::deque<Trial> held_;
};

}  // namespace rung::detail
