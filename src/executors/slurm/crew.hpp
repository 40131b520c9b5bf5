#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "executors/slurm/agents.hpp"
#include "executors/slurm/own_program.hpp"
#include "session/session.hpp"

namespace rung::detail {

/// The workers of one run on Slurm. Any thread may use it.
class Crew {
 public:
  /// A slot's claim on an agent, which rests when the seat is gone.
  class Seat {
   public:
    explicit Seat(Crew& crew) : crew_(crew) {}
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    /// Counts it in, unless the run has no more trials than seats that count.
    bool count_if_needed();

   private:
    friend class Crew;

    void count(bool is_counted);
    bool leave_if_spare();

    Crew& crew_;
    bool is_counted_ = false;
    bool has_trial_ = false;
    std::unique_ptr<RemoteWorker> agent_;
  };

  Crew(Session& session, Pool& pool);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// Waits for an agent. False if none will come, or if without a `ticket` none is needed any more.
  bool fill(Seat& seat, const Grant& grant, const Ticket* ticket);
  /// For a seat that does not count. If it has no agent at hand while others wait for theirs, this
  /// lets a moment pass and returns true: the next trial is theirs.
  bool yield_to_others(Seat& seat, const Grant& grant);
  /// Stands in for the trainable, as `Workers::run` does. The seat may still be empty.
  void run(Trial& trial, Ticket& ticket, const Grant& grant, Seat& seat);

 private:
  struct Losses {
    std::optional<CheckpointId> since;
    int count = 0;
  };

  std::unique_ptr<RemoteWorker> start_agent(Seat& seat, const Grant& grant, const Ticket* ticket);
  void mind_the_wait(RemoteWorker& agent, int node, double seconds);
  void note_failed_start(const Grant& grant, const std::string& why);
  void take_loss(Trial& trial, const Ticket& ticket, Seat& seat, const std::string& why);
  void warn(std::string subject, std::string text);

  Session& session_;
  Pool& pool_;
  const SlurmOptions& options_;
  SharedToken token_;
  OwnProgram program_;
  Agents agents_;

  std::mutex mutex_;
  std::int64_t seats_ = 0;
  std::int64_t seats_with_trials_ = 0;
  // By node.
  std::map<int, int> starting_;
  std::map<int, int> failed_starts_;
  std::map<TrialId, Losses> losses_;
  /// Since an agent was last seen.
  Countdown without_agents_{0};
};

}  // namespace rung::detail
