#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "executors/attempt/attempt.hpp"
#include "executors/slurm/agents.hpp"
#include "executors/slurm/own_program.hpp"

namespace rung::detail {

/// The workers of one run on Slurm. Any thread may use it.
class SlurmWorkerPool {
 public:
  /// A slot's request for an agent. The agent goes back to the idle ones with the request's end.
  class Request {
   public:
    explicit Request(SlurmWorkerPool& workers) : workers_(workers) {}
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;
    ~Request();

    /// Counts this request, unless as many are counted as the run has trials left. Only a counted
    /// request may queue a job, so that no more jobs wait than there are trials for them.
    bool count_if_needed();

   private:
    friend class SlurmWorkerPool;

    void count(bool is_counted);
    bool leave_if_spare();

    SlurmWorkerPool& workers_;
    bool is_counted_ = false;
    bool has_trial_ = false;
    std::unique_ptr<RemoteWorker> agent_;
  };

  SlurmWorkerPool(Session& session, Pool& pool);
  SlurmWorkerPool(const SlurmWorkerPool&) = delete;
  SlurmWorkerPool& operator=(const SlurmWorkerPool&) = delete;
  ~SlurmWorkerPool();

  /// Waits for an agent. Returns false if none will come, or if the request has no trial yet and
  /// the run no longer has one left for it.
  bool fill(Request& request, const HeldResources& held);
  /// For a request that is not counted: fills it if an agent is idle. If none is, and other slots
  /// are waiting for agents, this pauses and returns true, so that one of them gets the next trial.
  bool yield_to_others(Request& request, const HeldResources& held);
  /// Runs the attempt on the request's agent, which it first waits for if there is none yet.
  void run(Attempt& attempt, Request& request);

 private:
  struct Losses {
    std::optional<CheckpointId> since;
    int count = 0;
  };

  std::unique_ptr<RemoteWorker> start_agent(Request& request, const HeldResources& held);
  void mind_the_wait(RemoteWorker& agent, int node, double seconds);
  void note_failed_start(const HeldResources& held, const std::string& why);
  void take_loss(Attempt& attempt, Request& request, const std::string& why);

  Session& session_;
  Pool& pool_;
  const SlurmOptions& options_;
  SharedToken token_;
  OwnProgram program_;
  Agents agents_;

  std::mutex mutex_;
  std::int64_t requests_ = 0;
  std::int64_t requests_with_trials_ = 0;
  // By node.
  std::map<int, int> starting_;
  std::map<int, int> failed_starts_;
  std::map<TrialId, Losses> losses_;
  /// The time since an agent was last seen.
  Countdown without_agents_{0};
};

}  // namespace rung::detail
