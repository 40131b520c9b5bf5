#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rung/confirmation.hpp"
#include "rung/trial_info.hpp"

namespace rung {

/// Why a run ended.
enum class EndReason {
  Finished,    ///< Every trial ended.
  TimeBudget,  ///< `StopOptions::time_budget_seconds` was spent.
  Cancelled,   ///< Unfinished trials carry on if the experiment is resumed.
  FailFast,    ///< A trial failed under `FailureOptions::fail_fast`.
  Stalled,     ///< Nothing ran, and the scheduler or the searcher let nothing start.
  Aborted,     ///< The storage, a method or a callback threw.
};

std::string_view to_string(EndReason reason);

/// A summary of a run so far, earlier drivers' work included.
struct Progress {
  /// How many trials there will be, if that is limited.
  std::optional<std::int64_t> planned = {};
  std::int64_t pending = 0;
  std::int64_t paused = 0;
  std::int64_t terminated = 0;
  std::int64_t errors = 0;
  std::vector<TrialInfo> running = {};
  std::int64_t results = 0;
  /// The first of `Analysis::ranking` so far, finished or not.
  std::optional<TrialInfo> best = {};
  double elapsed_seconds = 0;
  /// An estimate, made from the rate at which trials end and from the time budget.
  std::optional<double> seconds_left = {};
  std::optional<EndReason> end_reason = {};
  /// Once the run has ended, `best` is the pick of `ConfirmOptions`, and this is why.
  std::optional<Confirmation> confirmation = {};
  /// Set while the run only waits for the `running` trials to leave.
  std::optional<EndReason> stopping = {};
  /// Set once the time budget is spent, if trials are processes: how long after it they are killed.
  std::optional<double> grace_seconds = {};
  /// Where the last upload goes, while the finished run waits for it. Otherwise it is empty.
  std::string awaited_upload = {};
};

}  // namespace rung
