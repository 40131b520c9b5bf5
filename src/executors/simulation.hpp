#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "engine/engine.hpp"

namespace rung::detail {

struct SimulatedStep {
  enum class Kind { Report, Fail, Return };

  Kind kind = Kind::Report;
  Result result = {};
  double seconds = 1;
  bool can_save = true;
};

/// What a trial does next, given the steps and the iterations that it has behind it.
using Workload =
    std::function<SimulatedStep(const TrialInfo& trial, std::int64_t step, const Totals& totals)>;

/// An executor without threads or files: made-up trials on a simulated clock.
class Simulation {
 public:
  /// Gets each call's events, and empties the batch. False ends the run there, as a kill would.
  using Sink = std::function<bool(Batch&)>;

  /// The engine may have replayed an earlier run.
  Simulation(Engine& engine, Workload workload, std::int64_t workers, Sink sink);

  /// Returns whether the run was closed.
  bool run();

 private:
  struct Worker {
    TrialId trial = 0;
    Stamper stamper;
    std::int64_t step = 0;
    SimulatedStep doing = {};
  };

  bool commit();
  bool fill_workers();
  void begin_step(Worker worker);
  bool end_step(Worker worker);

  Engine& engine_;
  Controller& controller_;
  Workload workload_;
  std::int64_t workers_;
  Sink sink_;
  double now_;
  /// By the time at which their steps end, and then in the order in which those began.
  std::multimap<double, Worker> busy_;
};

}  // namespace rung::detail
