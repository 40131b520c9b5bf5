#include "executors/slurm/worker_pool.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "core/text/strings.hpp"
#include "executors/attempt/supervision.hpp"
#include "executors/slurm/slurm.hpp"
#include "executors/slurm/srun.hpp"
#include "executors/workers/relay.hpp"
#include "os/machine/sleep.hpp"

namespace rung::detail {
namespace {

/// A trial that is lost more often than this from one checkpoint is taken to be the cause.
constexpr int most_losses = 10;
constexpr double seconds_between_looks = 0.2;
constexpr double seconds_to_start_a_step = 30;

std::string on_one_line(std::string text) {
  constexpr std::string_view heading = "\nThe end of its stderr:\n";
  if (const std::size_t at = text.find(heading); at != std::string::npos) {
    text.replace(at, heading.size(), ": ");
  }
  std::ranges::replace(text, '\n', ' ');
  return text;
}

/// Throws `Error` if no trial can run there, or if one would be given a GPU that is not the job's.
void check_site(const Site& site, const Resources& resources, const Pool::Node& node) {
  if (!site.fault.empty()) {
    throw Error(fmt::format(
        "the node {} {}; put it on a file system that all nodes share, or keep that node out",
        site.node, site.fault));
  }
  const bool is_job = node.name.empty();
  const int needed =
      is_job ? static_cast<int>(std::ceil(resources.gpu)) : node.capacity.gpu.value_or(0);
  const auto given = std::ranges::count(site.devices, ',') + 1;
  if (resources.gpu > 0 && !site.devices.empty() && given < needed) {
    throw Error(ErrorDetails{
        .message = "trials are to use " + std::to_string(needed) + " GPUs on " + site.node +
                   ", but Slurm gave the worker " + std::to_string(given),
        .remedies = {
            is_job
                ? Remedy{.text = "ask for as many in the options for Slurm as for each trial"}
                : Remedy{.text = "give that number in {}", .key = "execution.pool.capacity.gpu"}}});
  }
}

}  // namespace

SlurmWorkerPool::Request::~Request() {
  if (agent_) {
    workers_.agents_.rest(std::move(agent_));
  }
  const std::scoped_lock lock(workers_.mutex_);
  count(false);
  workers_.requests_with_trials_ -= has_trial_ ? 1 : 0;
}

void SlurmWorkerPool::Request::count(bool is_counted) {
  workers_.requests_ += static_cast<int>(is_counted) - static_cast<int>(is_counted_);
  is_counted_ = is_counted;
}

bool SlurmWorkerPool::Request::count_if_needed() {
  const std::int64_t trials = workers_.session_.trials_to_run();
  const std::scoped_lock lock(workers_.mutex_);
  count(workers_.requests_ < trials);
  return is_counted_;
}

bool SlurmWorkerPool::Request::leave_if_spare() {
  const std::int64_t trials = workers_.session_.trials_to_run();
  const std::scoped_lock lock(workers_.mutex_);
  count(workers_.requests_ <= trials);
  return !is_counted_;
}

SlurmWorkerPool::SlurmWorkerPool(Session& session, Pool& pool)
    : session_(session),
      pool_(pool),
      options_(session.plan().experiment.execution.slurm),
      token_{session.plan().identity.root() / ".rung_driver",
             std::to_string(std::random_device()())},
      agents_(options_.silence_seconds, options_.idle_seconds) {
  File(token_.file, O_WRONLY | O_CREAT | O_TRUNC).write(token_.text);
  std::string left_out;
  for (const std::string& argument : options_.arguments) {
    if (is_in_allocation() && is_only_for_jobs(argument)) {
      left_out.append(" ").append(argument);
    }
  }
  if (!left_out.empty()) {
    session_.warn(
        "options for jobs",
        "inside an allocation, workers share what the job holds and do not get" + left_out);
  }
}

SlurmWorkerPool::~SlurmWorkerPool() {
  std::error_code ignored;
  std::filesystem::remove(token_.file, ignored);
}

bool SlurmWorkerPool::fill(Request& request, const HeldResources& held) {
  request.agent_ = agents_.wake(held.node, 0);
  if (request.agent_) {
    return true;
  }
  const auto count_start = [&](int change) {
    const std::scoped_lock lock(mutex_);
    starting_[held.node] += change;
  };
  count_start(1);
  try {
    request.agent_ = start_agent(request, held);
    count_start(-1);
  } catch (const AgentLost& failure) {
    count_start(-1);
    note_failed_start(held, failure.what());
  } catch (...) {
    session_.abort(std::current_exception());
  }
  return request.agent_ != nullptr;
}

bool SlurmWorkerPool::yield_to_others(Request& request, const HeldResources& held) {
  request.agent_ = agents_.wake(held.node, 0);
  if (const std::scoped_lock lock(mutex_); request.agent_ || requests_ == requests_with_trials_) {
    return false;
  }
  sleep_unless_stopped(seconds_between_looks, session_.halted());
  return true;
}

std::unique_ptr<RemoteWorker> SlurmWorkerPool::start_agent(Request& request,
                                                           const HeldResources& held) {
  const Pool::Node& node = pool_.node_at(held.node);
  const std::filesystem::path program = program_.file();
  auto agent = std::make_unique<RemoteWorker>(
      agent_command(options_, held.resources, node, session_.plan().experiment.name, program),
      token_, options_.silence_seconds);
  try {
    for (const Countdown since(0); !agent->await_greeting(seconds_between_looks);) {
      if (session_.halted().stop_requested() || (!request.has_trial_ && request.leave_if_spare())) {
        return nullptr;
      }
      // An agent that has been idle for only a moment is between two trials of another slot.
      if (auto rested = agents_.wake(held.node, 2 * seconds_between_looks)) {
        return rested;
      }
      mind_the_wait(*agent, held.node, -since.seconds_left());
    }
  } catch (const AgentLost& failure) {
    throw AgentLost(failure.what() + agent->last_words());
  }
  if (program_.file() != program) {
    // The program was rebuilt during the wait, so the agent may be running the new build.
    return nullptr;
  }
  check_site(agent->site(), held.resources, node);
  agents_.enlist(*agent, held.node);
  const std::scoped_lock lock(mutex_);
  failed_starts_.erase(held.node);
  return agent;
}

void SlurmWorkerPool::mind_the_wait(RemoteWorker& agent, int node, double seconds) {
  if (!pool_.name_of(node).empty()) {
    if (seconds > seconds_to_start_a_step + options_.silence_seconds) {
      throw AgentLost("its step did not start");
    }
    return;
  }
  std::unique_lock lock(mutex_);
  if (agents_.count_on(node) > 0) {
    without_agents_ = Countdown(0);
  }
  const double waited = std::min(seconds, -without_agents_.seconds_left());
  lock.unlock();
  if (options_.wait_seconds && waited > *options_.wait_seconds) {
    throw Error(ErrorDetails{
        .message =
            "Slurm has started no worker in " + significant(*options_.wait_seconds, 6) + " s",
        .remedies = {{.text = "to wait for as long as it takes, {} and resume" + agent.last_words(),
                      .key = "execution.slurm.wait_seconds",
                      .value = Value()}}});
  }
  if (waited > 10) {
    session_.warn("queued", "every worker is waiting in Slurm's queue");
  }
}

/// A node is not given up while other agents run or start there. The cause may then be one that
/// passes, such as a limit on queued jobs.
void SlurmWorkerPool::note_failed_start(const HeldResources& held, const std::string& why) {
  const int node = held.node;
  const std::string& name = pool_.name_of(node);
  const std::string complaint =
      fmt::format("a worker could not start{}{}: {}", name.empty() ? "" : " on ", name, why);
  std::unique_lock lock(mutex_);
  const int failures = ++failed_starts_[node];
  const bool is_hopeless = failures >= 3 && starting_[node] == 0 && agents_.count_on(node) == 0;
  lock.unlock();
  if (!is_hopeless) {
    if (failures >= 3 && agents_.count_on(node) > 0) {
      session_.warn("failed starts on " + name, on_one_line(complaint));
    }
    sleep_unless_stopped(std::min(0.25 * failures, 30.0), session_.halted());
  } else if (pool_.retire(node, held.resources)) {
    session_.warn("retired " + name, fmt::format("the node {} is no longer used, since {}", name,
                                                 on_one_line(complaint)));
  } else {
    session_.abort(std::make_exception_ptr(Error(complaint)));
  }
}

void SlurmWorkerPool::run(Attempt& attempt, Request& request) {
  const HeldResources& held = attempt.held();
  {
    const std::scoped_lock lock(mutex_);
    request.count(true);
    request.has_trial_ = true;
    ++requests_with_trials_;
  }
  if (!request.agent_) {
    // The wait for an agent does not count towards the trial timeout.
    attempt.suspend_timeout();
    if (!fill(request, held)) {
      attempt.lost();
      return;
    }
    attempt.restart_timeout();
  }
  RemoteWorker& agent = *request.agent_;
  attempt.set_host(agent.site().node, agent.site().address);
  std::vector<int> gpus = held.gpus;
  if (pool_.name_of(held.node).empty()) {
    // A job sees only its own GPUs, numbered from 0.
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  ChildOutput rest;
  try {
    try {
      const bool is_new = agent.prepare(held.resources, gpus, held.node);
      if (!relay_attempt(attempt, session_, agent, is_new)) {
        agent.kill(rest);
      }
    } catch (const AgentLost&) {
      throw;
    } catch (...) {
      agent.kill(rest);
      throw;
    }
  } catch (const AgentLost& loss) {
    take_loss(attempt, request, loss.what());
  }
}

void SlurmWorkerPool::take_loss(Attempt& attempt, Request& request, const std::string& why) {
  const Launch& launch = attempt.launch();
  std::unique_ptr<RemoteWorker> agent = std::move(request.agent_);
  agents_.strike_off(*agent);
  // Its worker may live on until the lease has run out, and must not meet its successor.
  const Countdown lease(agent->has_left() ? 0 : 1.1 * options_.silence_seconds);
  const Site site = agent->site();
  agent->see_off(agent->has_left() ? 1 : 0);
  const std::string story =
      fmt::format("its worker on {}: {}", site.node, on_one_line(why + agent->last_words()));
  agent.reset();
  cancel_step(site.step);

  std::unique_lock lock(mutex_);
  Losses& losses = losses_[launch.trial];
  losses.count =
      std::exchange(losses.since, launch.checkpoint) == launch.checkpoint ? losses.count + 1 : 1;
  const bool is_to_blame = losses.count > most_losses;
  lock.unlock();
  if (!is_to_blame) {
    session_.warn(fmt::format("lost {} {}", launch.name, launch.attempt),
                  fmt::format("trial {} will go on from its last checkpoint, having lost {}",
                              launch.name, story));
  }
  sleep_unless_stopped(lease.seconds_left(), session_.halted());
  if (is_to_blame) {
    throw ChildFailure(
        fmt::format("more than {} times without a new checkpoint, it lost {}", most_losses, story));
  }
  attempt.lost();
}

}  // namespace rung::detail
