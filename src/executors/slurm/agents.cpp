#include "executors/slurm/agents.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "executors/slurm/agent_protocol.hpp"
#include "os/machine/sleep.hpp"

namespace rung::detail {

Agents::Agents(double lease_seconds, double idle_seconds)
    : beating_([=, this](const std::stop_token& stop) {
        while (sleep_unless_stopped(lease_seconds / beats_in_a_lease, stop)) {
          send_beats();
        }
      }),
      releasing_([=, this](const std::stop_token& stop) {
        while (sleep_unless_stopped(0.25, stop)) {
          release(idle_seconds);
        }
      }) {}

Agents::~Agents() {
  releasing_ = {};
  release(0);
}

void Agents::enlist(RemoteWorker& agent, int node) {
  const std::scoped_lock lock(mutex_);
  nodes_[&agent] = node;
}

void Agents::strike_off(RemoteWorker& agent) {
  const std::scoped_lock lock(mutex_);
  nodes_.erase(&agent);
}

int Agents::count_on(int node) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(
      std::ranges::count_if(nodes_, [node](const auto& entry) { return entry.second == node; }));
}

void Agents::rest(std::unique_ptr<RemoteWorker> agent) {
  const std::scoped_lock lock(mutex_);
  resting_.push_back({std::move(agent)});
}

std::unique_ptr<RemoteWorker> Agents::wake(int node, double least_seconds) {
  for (;;) {
    std::unique_lock lock(mutex_);
    // The most recently used is taken, so that spare agents stay idle long enough to be released.
    const auto found =
        std::ranges::find_if(resting_.rbegin(), resting_.rend(), [&](const Resting& each) {
          return nodes_.at(each.agent.get()) == node && each.seconds() >= least_seconds;
        });
    if (found == resting_.rend()) {
      return nullptr;
    }
    std::unique_ptr<RemoteWorker> agent = std::move(found->agent);
    resting_.erase(std::next(found).base());
    lock.unlock();
    try {
      agent->catch_up();
      return agent;
    } catch (const Error&) {
      strike_off(*agent);
    }
  }
}

void Agents::send_beats() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [agent, node] : nodes_) {
    agent->beat();
  }
}

void Agents::release(double least_seconds) {
  std::vector<std::unique_ptr<RemoteWorker>> leaving;
  {
    const std::scoped_lock lock(mutex_);
    for (Resting& each : resting_) {
      if (each.seconds() >= least_seconds) {
        nodes_.erase(each.agent.get());
        leaving.push_back(std::move(each.agent));
      }
    }
    std::erase_if(resting_, [](const Resting& each) { return !each.agent; });
  }
  std::ranges::for_each(leaving, &RemoteWorker::dismiss);
  const Countdown patience(5);
  for (const auto& agent : leaving) {
    try {
      agent->see_off(patience.seconds_left());
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace rung::detail
