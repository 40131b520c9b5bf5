#include "executors/workers/workers.hpp"

#include <algorithm>
#include <utility>

#include "executors/attempt/supervision.hpp"
#include "executors/workers/relay.hpp"

namespace rung::detail {
namespace {

constexpr double exit_patience_seconds = 2;

}  // namespace

Workers::~Workers() {
  for (const Posted& worker : idle_) {
    worker.process->dismiss();
  }
  // They all end at once, so after the first there is little left to wait for.
  double patience = exit_patience_seconds;
  for (const Posted& worker : idle_) {
    try {
      worker.process->see_off(std::exchange(patience, exit_patience_seconds / 8));
    } catch (const Error&) {
      continue;
    }
  }
}

std::unique_ptr<WorkerProcess> Workers::take_idle(const Grant& grant) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    return nullptr;
  }
  const auto fits = [&](const Posted& worker) {
    return worker.node == grant.node && worker.gpus == grant.gpus;
  };
  // One that does not fit makes way, so that there are never more workers than slots.
  const auto found = std::min(std::ranges::find_if(idle_, fits), idle_.end() - 1);
  Posted worker = std::move(*found);
  idle_.erase(found);
  lock.unlock();
  return fits(worker) && worker.process->is_alive() ? std::move(worker.process) : nullptr;
}

void Workers::run(Trial& trial, Session& session, const Ticket& ticket, const Grant& grant) {
  std::unique_ptr<WorkerProcess> worker = take_idle(grant);
  const bool is_new = !worker;
  if (is_new) {
    worker = std::make_unique<WorkerProcess>(confined_to(grant.resources, grant.gpus, grant.node));
  }
  if (relay_attempt(trial, session, ticket, *worker, is_new)) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back({.node = grant.node, .gpus = grant.gpus, .process = std::move(worker)});
  }
}

}  // namespace rung::detail
