#include "core/engine/simulation.hpp"

#include <algorithm>
#include <iterator>

namespace rung::detail {

Simulation::Simulation(Engine& engine, Workload workload, std::int64_t workers, Sink sink)
    : engine_(engine),
      controller_(engine.controller),
      workload_(std::move(workload)),
      workers_(workers),
      sink_(std::move(sink)),
      now_(engine.ledger().time()) {}

bool Simulation::run() {
  Origin origin;
  origin.hostname = "simulation";
  controller_.open(std::move(origin), 0);
  if (!commit() || !fill_workers()) {
    return false;
  }
  while (!busy_.empty()) {
    const auto [time, number, place] = busy_.top();
    busy_.pop();
    now_ = std::max(now_, time) + event_seconds_;
    controller_.advance(now_);
    if (!end_step(place) || !fill_workers()) {
      return false;
    }
  }
  engine_.proposer.observe(engine_.journal.take_notices());
  controller_.close();
  commit();
  return true;
}

bool Simulation::commit() {
  // These trials notice at their next report.
  controller_.take_dismissed();
  Batch& outbox = engine_.journal.outbox();
  return outbox.empty() || sink_(outbox);
}

bool Simulation::fill_workers() {
  while (std::ssize(busy_) < workers_) {
    const Turn turn = controller_.next();
    if (const auto* launch = std::get_if<Launch>(&turn)) {
      now_ += event_seconds_;
      if (idle_.empty()) {
        idle_.push_back(runners_.size());
        runners_.emplace_back();
      }
      const std::size_t place = idle_.back();
      idle_.pop_back();
      runners_[place].emplace(Runner{.trial = launch->trial,
                                     .stamper = controller_.stamper(launch->trial),
                                     .step = launch->start.step});
      begin_step(place);
    } else if (const auto* request = std::get_if<TrialRequest>(&turn)) {
      controller_.admit(engine_.proposer.propose(*request));
    } else {
      return commit();
    }
    if (!commit()) {
      return false;
    }
  }
  return true;
}

void Simulation::begin_step(std::size_t place) {
  Runner& worker = *runners_[place];
  worker.doing =
      workload_(engine_.ledger().trial(worker.trial), worker.step++, worker.stamper.totals());
  busy_.emplace(now_ + worker.doing.seconds, steps_begun_++, place);
}

bool Simulation::end_step(std::size_t place) {
  Runner& worker = *runners_[place];
  idle_.push_back(place);
  SimulatedStep& step = worker.doing;
  if (step.kind == SimulatedStep::Kind::Fail) {
    controller_.fail(worker.trial, "a simulated failure");
    return commit();
  }
  if (step.kind == SimulatedStep::Kind::Return) {
    controller_.leave(worker.trial, Exit::Returned);
    return commit();
  }
  controller_.warn_all(worker.stamper.stamp(step.result, step.seconds, 0));
  const Orders orders = controller_.report(worker.trial, std::move(step.result), step.can_save);
  if (!commit()) {
    return false;
  }
  bool leaves = orders.leave;
  if (orders.checkpoint) {
    leaves = controller_.saved(worker.trial) || leaves;
    if (!commit()) {
      return false;
    }
  }
  if (leaves) {
    controller_.leave(worker.trial, Exit::Dismissed);
    return commit();
  }
  idle_.pop_back();
  begin_step(place);
  return true;
}

}  // namespace rung::detail
