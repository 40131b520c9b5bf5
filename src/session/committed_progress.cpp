#include "session/committed_progress.hpp"

#include <utility>

namespace rung::detail {

CommittedProgress::CommittedProgress(Progress stored) : committed_(std::move(stored)) {
  // These tell of the end of an earlier run.
  committed_.end_reason.reset();
  committed_.confirmation.reset();
}

Progress CommittedProgress::update(const Progress& live, std::int64_t live_seq,
                                   std::int64_t stored_seq) {
  if (live_seq <= stored_seq) {
    waiting_.reset();
    committed_ = live;
    return live;
  }
  if (waiting_ && waiting_seq_ <= stored_seq) {
    committed_ = std::move(*waiting_);
    waiting_.reset();
  }
  // One that still waits is not replaced, or a store that is always behind would never reach it.
  if (!waiting_) {
    waiting_ = live;
    waiting_seq_ = live_seq;
  }
  Progress shown = committed_;
  shown.elapsed_seconds = live.elapsed_seconds;
  shown.stopping = live.stopping;
  shown.grace_seconds = live.grace_seconds;
  return shown;
}

}  // namespace rung::detail
