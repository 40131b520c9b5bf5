#include "executors/pool.hpp"

#include <condition_variable>
#include <memory>
#include <utility>

#include "executors/machine.hpp"

namespace rung {
namespace detail {
namespace {

Capacity completed(Capacity capacity) {
  check_capacity(capacity);
  const Machine machine = this_machine();
  if (!capacity.cpu) {
    capacity.cpu = usable_cpus(machine);
  }
  if (!capacity.gpu) {
    capacity.gpu = visible_gpus(machine);
  }
  if (!capacity.memory_bytes) {
    capacity.memory_bytes = usable_memory_bytes(machine);
  }
  return capacity;
}

}  // namespace

struct Pool::Waiter {
  Demand demand = {};
  bool is_served = false;
  std::vector<int> gpus = {};
  std::condition_variable_any wake = {};
};

Pool::Pool(const Capacity& capacity) : capacity_(completed(capacity)), free_(capacity_) {}

std::int64_t Pool::slots_for(const Resources& request) const {
  return Stock(capacity_).room_for(demand_of(request, capacity_));
}

std::optional<Grant> Pool::acquire(const Resources& request, std::stop_token stop) {
  Demand demand = demand_of(request, capacity_);
  if (stop.stop_requested()) {
    return std::nullopt;
  }
  Grant grant{.resources = request};
  std::unique_lock lock(mutex_);
  if (waiters_.empty() && free_.fits(demand)) {
    grant.gpus = free_.take(demand);
    return grant;
  }
  Waiter waiter{.demand = std::move(demand)};
  waiters_.push_back(&waiter);
  serve_waiters();
  if (!waiter.wake.wait(lock, std::move(stop), [&waiter] { return waiter.is_served; })) {
    std::erase(waiters_, &waiter);
    serve_waiters();
    return std::nullopt;
  }
  grant.gpus = std::move(waiter.gpus);
  return grant;
}

void Pool::release(const Grant& grant) {
  const Demand demand = demand_of(grant.resources, capacity_);
  const std::scoped_lock lock(mutex_);
  free_.give_back(demand, grant.gpus);
  serve_waiters();
}

std::size_t Pool::num_waiting() const {
  const std::scoped_lock lock(mutex_);
  return waiters_.size();
}

void Pool::serve_waiters() {
  if (waiters_.empty()) {
    return;
  }
  // One that must go on waiting still claims its share of `spare`, which later ones cannot touch.
  Stock spare = free_;
  for (Waiter* waiter : waiters_) {
    waiter->is_served = spare.fits(waiter->demand);
    waiter->gpus = spare.take(waiter->demand);
    if (waiter->is_served) {
      free_.take(waiter->demand, waiter->gpus);
      waiter->wake.notify_one();
    }
  }
  std::erase_if(waiters_, [](const Waiter* waiter) { return waiter->is_served; });
}

}  // namespace detail

ResourcePool::ResourcePool(const Capacity& capacity)
    : pool_(std::make_shared<detail::Pool>(capacity)) {}

const Capacity& ResourcePool::capacity() const { return pool_->capacity(); }

}  // namespace rung
