#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "executors/slurm/remote_worker.hpp"

namespace rung::detail {

/// The agents that have started: it keeps their leases alive, and gives back those that idle. Any
/// thread may use it.
class Agents {
 public:
  Agents(double lease_seconds, double idle_seconds);
  Agents(const Agents&) = delete;
  Agents& operator=(const Agents&) = delete;
  /// Every agent that was enlisted must be resting or struck off.
  ~Agents();

  void enlist(RemoteWorker& agent, int node);
  /// It gets no more beats, so its lease will run out.
  void strike_off(RemoteWorker& agent);
  /// How many there are on this node.
  int count_on(int node) const;

  void rest(std::unique_ptr<RemoteWorker> agent);
  /// One on this node that has rested for at least so long and still answers, or null.
  std::unique_ptr<RemoteWorker> wake(int node, double least_seconds);

 private:
  struct Resting {
    std::unique_ptr<RemoteWorker> agent;
    Countdown since{0};

    double seconds() const { return -since.seconds_left(); }
  };

  void send_beats();
  void release(double least_seconds);

  mutable std::mutex mutex_;
  std::map<RemoteWorker*, int> nodes_;
  std::vector<Resting> resting_;
  // Two threads, since seeing an agent off can take longer than a lease.
  std::jthread beating_;
  std::jthread releasing_;
};

}  // namespace rung::detail
