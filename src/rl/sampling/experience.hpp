#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "rl/sampling/episode_log.hpp"
#include "rl/sampling/filters.hpp"
#include "rung/rl/callbacks.hpp"

namespace rung::rl::detail {

class Recorder;

/// What the samplers of one trial learn together. `mutex` guards all but `steps`.
struct Experience {
  ObservationFilter observations;
  RewardFilter rewards;
  EpisodeLog episodes;
  // These two may be null.
  Callbacks* callbacks = nullptr;
  Recorder* recorder = nullptr;
  std::atomic<std::int64_t> steps = 0;
  std::mutex mutex = {};
};

}  // namespace rung::rl::detail
