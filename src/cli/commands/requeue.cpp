#include "cli/commands/requeue.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "cli/commands/run_log.hpp"
#include "executors/slurm/slurm.hpp"
#include "os/process/command.hpp"
#include "rung/detail/environment_variable.hpp"

namespace rung::cli {
namespace {

std::atomic<bool> is_warned_of_time_limit = false;

}  // namespace

bool is_requeued_job() {
  const std::string restarts = detail::environment_variable("SLURM_RESTART_COUNT");
  return detail::is_in_allocation() && !restarts.empty() && restarts != "0";
}

void heed_time_limit_warning() {
  if (detail::is_in_allocation()) {
    std::signal(SIGUSR1, [](int /*signal*/) {
      if (!is_warned_of_time_limit.exchange(true)) {
        ::kill(::getpid(), SIGTERM);
      }
    });
  }
}

bool requeue_if_warned() {
  if (!is_warned_of_time_limit) {
    return false;
  }
  const std::string job = detail::own_job();
  print_remark(
      fmt::format("Warned of the time limit, and saved. Job {} goes back into the queue.", job));
  const detail::CommandOutcome outcome =
      detail::run_command({.arguments = {"scontrol", "requeue", job}}, 60);
  if (!outcome.is_success()) {
    print_remark("It could not be requeued: " + outcome.complaint());
  }
  return outcome.is_success();
}

}  // namespace rung::cli
