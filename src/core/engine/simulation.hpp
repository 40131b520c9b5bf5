#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "core/engine/engine.hpp"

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

  /// Each start and each report then keeps the driver from all others for so long.
  void charge(double event_seconds) { event_seconds_ = event_seconds; }

  double now() const { return now_; }

  /// Returns whether the run was closed.
  bool run();

 private:
  struct Runner {
    TrialId trial = 0;
    Stamper stamper;
    std::int64_t step = 0;
    SimulatedStep doing = {};
  };

  bool commit();
  bool fill_workers();
  void begin_step(std::size_t place);
  /// Returns whether the run goes on.
  bool end_step(std::size_t place);

  Engine& engine_;
  Controller& controller_;
  Workload workload_;
  std::int64_t workers_;
  Sink sink_;
  double now_;
  double event_seconds_ = 0;
  /// Every worker that has been needed, and the places of those that are idle.
  std::vector<std::optional<Runner>> runners_;
  std::vector<std::size_t> idle_;
  /// When a step ends, its number among the steps begun, and its worker's place.
  using Ending = std::tuple<double, std::int64_t, std::size_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> busy_;
  std::int64_t steps_begun_ = 0;
};

}  // namespace rung::detail
