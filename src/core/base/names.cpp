// The printed names of the public enumerations, and the version.

#include <array>
#include <cstddef>
#include <string_view>

#include "rung/progress.hpp"
#include "rung/scheduler.hpp"
#include "rung/trial_info.hpp"
#include "rung/version.hpp"

namespace rung {
namespace {

template <class Enum, class... Names>
std::string_view name_of(Enum value, Names... names) {
  return std::array<std::string_view, sizeof...(names)>{names...}.at(
      static_cast<std::size_t>(value));
}

}  // namespace

std::string_view to_string(TrialStatus status) {
  return name_of(status, "PENDING", "RUNNING", "PAUSED", "TERMINATED", "ERROR");
}

std::string_view to_string(StopReason reason) {
  return name_of(reason, "completed", "threshold", "predicate", "plateau", "scheduler",
                 "time_budget", "failed", "max_t");
}

std::string_view to_string(Decision decision) {
  return name_of(decision, "CONTINUE", "STOP", "PAUSE", "YIELD", "PAUSE_OR_STOP");
}

std::string_view to_string(EndReason reason) {
  return name_of(reason, "finished", "time_budget", "cancelled", "fail_fast", "stalled", "aborted");
}

std::string_view version() { return RUNG_VERSION; }

}  // namespace rung
