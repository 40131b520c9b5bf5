#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "executors/workers/worker_process.hpp"
#include "session/pool.hpp"
#include "session/session.hpp"

namespace rung::detail {

/// The worker processes of one run. Any thread may use it.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Stands in for the trainable: has a worker run the attempt, and plays its part on `trial`.
  void run(Trial& trial, Session& session, const Ticket& ticket, const Grant& grant);

 private:
  /// A worker's environment ties it to its node and its devices.
  struct Posted {
    int node = 0;
    std::vector<int> gpus;
    std::unique_ptr<WorkerProcess> process;
  };

  std::unique_ptr<WorkerProcess> take_idle(const Grant& grant);

  std::mutex mutex_;
  std::vector<Posted> idle_;
};

}  // namespace rung::detail
