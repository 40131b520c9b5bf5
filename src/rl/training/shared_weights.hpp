#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "rl/networks/learner.hpp"

namespace rung::rl::detail {

/// A thread's own copy of the network, on its device.
struct Tower {
  std::unique_ptr<Learner> network;
  /// How many updates its weights have had; -1 if they are to be fetched.
  std::int64_t version = -1;
};

/// The weights that all towers follow, and their optimiser.
struct SharedWeights {
  Learner& learner;
  /// Guards `learner`, and changes of `version`.
  std::mutex mutex = {};
  std::atomic<std::int64_t> version = 0;

  void refresh(Tower& tower) {
    if (tower.version != version) {
      const std::scoped_lock lock(mutex);
      tower.network->copy_weights(learner);
      tower.version = version;
    }
  }
};

}  // namespace rung::rl::detail
