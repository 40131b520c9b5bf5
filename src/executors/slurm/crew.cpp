#include "executors/slurm/crew.hpp"

#include <fcntl.h>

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
    throw Error("the node " + site.node + ' ' + site.fault +
                "; put it on a file system that all nodes share, or keep that node out");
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

Crew::Seat::~Seat() {
  if (agent_) {
    crew_.agents_.rest(std::move(agent_));
  }
  const std::scoped_lock lock(crew_.mutex_);
  count(false);
  crew_.seats_with_trials_ -= has_trial_ ? 1 : 0;
}

void Crew::Seat::count(bool is_counted) {
  crew_.seats_ += static_cast<int>(is_counted) - static_cast<int>(is_counted_);
  is_counted_ = is_counted;
}

bool Crew::Seat::count_if_needed() {
  const std::int64_t trials = crew_.session_.trials_to_run();
  const std::scoped_lock lock(crew_.mutex_);
  count(crew_.seats_ < trials);
  return is_counted_;
}

bool Crew::Seat::leave_if_spare() {
  const std::int64_t trials = crew_.session_.trials_to_run();
  const std::scoped_lock lock(crew_.mutex_);
  count(crew_.seats_ <= trials);
  return !is_counted_;
}

Crew::Crew(Session& session, Pool& pool)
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
    warn("options for jobs",
         "inside an allocation, workers share what the job holds and do not get" + left_out);
  }
}

Crew::~Crew() {
  std::error_code ignored;
  std::filesystem::remove(token_.file, ignored);
}

void Crew::warn(std::string subject, std::string text) {
  session_.transact([&](Controller& controller, const Ledger& /*ledger*/) {
    controller.warn({.subject = std::move(subject), .text = std::move(text)});
  });
}

bool Crew::fill(Seat& seat, const Grant& grant, const Ticket* ticket) {
  seat.agent_ = agents_.wake(grant.node, 0);
  if (seat.agent_) {
    return true;
  }
  const auto count_start = [&](int change) {
    const std::scoped_lock lock(mutex_);
    starting_[grant.node] += change;
  };
  count_start(1);
  try {
    seat.agent_ = start_agent(seat, grant, ticket);
    count_start(-1);
  } catch (const AgentLost& failure) {
    count_start(-1);
    note_failed_start(grant, failure.what());
  } catch (...) {
    session_.abort(std::current_exception());
  }
  return seat.agent_ != nullptr;
}

bool Crew::yield_to_others(Seat& seat, const Grant& grant) {
  seat.agent_ = agents_.wake(grant.node, 0);
  if (const std::scoped_lock lock(mutex_); seat.agent_ || seats_ == seats_with_trials_) {
    return false;
  }
  sleep_unless_stopped(seconds_between_looks, session_.halted());
  return true;
}

std::unique_ptr<RemoteWorker> Crew::start_agent(Seat& seat, const Grant& grant,
                                                const Ticket* ticket) {
  const Pool::Node& node = pool_.node_at(grant.node);
  const std::filesystem::path program = program_.file();
  auto agent = std::make_unique<RemoteWorker>(
      agent_command(options_, grant.resources, node, session_.plan().experiment.name, program),
      token_, options_.silence_seconds);
  try {
    for (const Countdown since(0); !agent->await_greeting(seconds_between_looks);) {
      if (session_.halted().stop_requested() || (ticket == nullptr && seat.leave_if_spare())) {
        return nullptr;
      }
      // One that is only between two trials is left to its slot.
      if (auto rested = agents_.wake(grant.node, 2 * seconds_between_looks)) {
        return rested;
      }
      mind_the_wait(*agent, grant.node, -since.seconds_left());
    }
  } catch (const AgentLost& failure) {
    throw AgentLost(failure.what() + agent->last_words());
  }
  if (program_.file() != program) {
    // It was rebuilt during the wait, so this may be the new one.
    return nullptr;
  }
  check_site(agent->site(), grant.resources, node);
  agents_.enlist(*agent, grant.node);
  const std::scoped_lock lock(mutex_);
  failed_starts_.erase(grant.node);
  return agent;
}

void Crew::mind_the_wait(RemoteWorker& agent, int node, double seconds) {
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
    warn("queued", "every worker is waiting in Slurm's queue");
  }
}

/// While others run or wait there, the cause may pass, as a limit on queued jobs does.
void Crew::note_failed_start(const Grant& grant, const std::string& why) {
  const int node = grant.node;
  const std::string& name = pool_.name_of(node);
  const std::string complaint =
      "a worker could not start" + (name.empty() ? "" : " on " + name) + ": " + why;
  std::unique_lock lock(mutex_);
  const int failures = ++failed_starts_[node];
  const bool is_hopeless = failures >= 3 && starting_[node] == 0 && agents_.count_on(node) == 0;
  lock.unlock();
  if (!is_hopeless) {
    if (failures >= 3 && agents_.count_on(node) > 0) {
      warn("failed starts on " + name, on_one_line(complaint));
    }
    sleep_unless_stopped(std::min(0.25 * failures, 30.0), session_.halted());
  } else if (pool_.retire(node, grant.resources)) {
    warn("retired " + name,
         "the node " + name + " is no longer used, since " + on_one_line(complaint));
  } else {
    session_.abort(std::make_exception_ptr(Error(complaint)));
  }
}

void Crew::run(Trial& trial, Ticket& ticket, const Grant& grant, Seat& seat) {
  auto& supervision = dynamic_cast<Supervision&>(trial);
  {
    const std::scoped_lock lock(mutex_);
    seat.count(true);
    seat.has_trial_ = true;
    ++seats_with_trials_;
  }
  if (!seat.agent_) {
    // The wait is not the trial's time.
    session_.set_deadline(ticket, false);
    if (!fill(seat, grant, &ticket)) {
      supervision.lose();
      return;
    }
    session_.set_deadline(ticket, true);
  }
  RemoteWorker& agent = *seat.agent_;
  supervision.set_host(agent.site().node, agent.site().address);
  std::vector<int> gpus = grant.gpus;
  if (pool_.name_of(grant.node).empty()) {
    // A job sees only its own.
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  ChildOutput rest;
  try {
    try {
      const bool is_new = agent.prepare(grant.resources, gpus, grant.node);
      if (!relay_attempt(trial, session_, ticket, agent, is_new)) {
        agent.kill(rest);
      }
    } catch (const AgentLost&) {
      throw;
    } catch (...) {
      agent.kill(rest);
      throw;
    }
  } catch (const AgentLost& loss) {
    take_loss(trial, ticket, seat, loss.what());
  }
}

void Crew::take_loss(Trial& trial, const Ticket& ticket, Seat& seat, const std::string& why) {
  std::unique_ptr<RemoteWorker> agent = std::move(seat.agent_);
  agents_.strike_off(*agent);
  // Its worker may live on until the lease has run out, and must not meet its successor.
  const Countdown lease(agent->has_left() ? 0 : 1.1 * options_.silence_seconds);
  const Site site = agent->site();
  agent->see_off(agent->has_left() ? 1 : 0);
  const std::string story =
      "its worker on " + site.node + ": " + on_one_line(why + agent->last_words());
  agent.reset();
  cancel_step(site.step);

  std::unique_lock lock(mutex_);
  Losses& losses = losses_[trial.id()];
  losses.count = std::exchange(losses.since, ticket.launch.checkpoint) == ticket.launch.checkpoint
                     ? losses.count + 1
                     : 1;
  const bool is_to_blame = losses.count > most_losses;
  lock.unlock();
  if (!is_to_blame) {
    warn("lost " + trial.name() + ' ' + std::to_string(trial.attempt()),
         "trial " + trial.name() + " will go on from its last checkpoint, having lost " + story);
  }
  sleep_unless_stopped(lease.seconds_left(), session_.halted());
  if (is_to_blame) {
    throw ChildFailure("more than " + std::to_string(most_losses) +
                       " times without a new checkpoint, it lost " + story);
  }
  dynamic_cast<Supervision&>(trial).lose();
}

}  // namespace rung::detail
