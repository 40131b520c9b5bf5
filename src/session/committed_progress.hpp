#pragma once

#include <cstdint>
#include <optional>

#include "rung/progress.hpp"

namespace rung::detail {

/// Holds each summary of a run back until the store has all the events that it counts, so that a
/// callback is never shown a result that a kill would lose.
class CommittedProgress {
 public:
  /// `stored` is the summary of what the store holds as the run begins.
  explicit CommittedProgress(Progress stored);

  /// `live` counts no event after `live_seq`. Returns the newest summary that counts none after
  /// `stored_seq`, with the clock and the reason for stopping of `live`, which are not events.
  Progress update(const Progress& live, std::int64_t live_seq, std::int64_t stored_seq);

 private:
  Progress committed_;
  std::optional<Progress> waiting_;
  std::int64_t waiting_seq_ = 0;
};

}  // namespace rung::detail
