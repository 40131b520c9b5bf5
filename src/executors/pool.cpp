#include "executors/pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <limits>
#include <memory>
#include <utility>

#include "executors/machine.hpp"
#include "rung/detail/checks.hpp"

namespace rung {
namespace detail {
namespace {

Capacity completed(Capacity capacity) {
  check_capacity(capacity);
  require(capacity.nodes >= 1 && capacity.nodes <= 4096, "the number of nodes", capacity.nodes,
          "from 1 to 4096");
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

/// The node with the most room, so that trials spread out.
std::size_t roomiest(const std::vector<Stock>& nodes, const Demand& demand) {
  const auto room = [&](const Stock& node) { return node.room_for(demand); };
  return static_cast<std::size_t>(std::ranges::max_element(nodes, {}, room) - nodes.begin());
}

}  // namespace

struct Pool::Waiter {
  Demand demand = {};
  bool is_served = false;
  std::size_t node = 0;
  std::vector<int> gpus = {};
  std::condition_variable_any wake = {};
};

Pool::Pool(const Capacity& capacity)
    : capacity_(completed(capacity)),
      free_(static_cast<std::size_t>(capacity_.nodes), Stock(capacity_)) {}

std::int64_t Pool::slots_for(const Resources& request) const {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const std::int64_t each = Stock(capacity_).room_for(demand_of(request, capacity_));
  return each > most / capacity_.nodes ? most : each * capacity_.nodes;
}

std::optional<Grant> Pool::acquire(const Resources& request, std::stop_token stop) {
  Demand demand = demand_of(request, capacity_);
  if (stop.stop_requested()) {
    return std::nullopt;
  }
  Grant grant{.resources = request};
  std::unique_lock lock(mutex_);
  if (const std::size_t node = roomiest(free_, demand);
      waiters_.empty() && free_[node].fits(demand)) {
    grant.gpus = free_[node].take(demand);
    grant.node = static_cast<int>(node);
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
  grant.node = static_cast<int>(waiter.node);
  return grant;
}

void Pool::release(const Grant& grant) {
  const Demand demand = demand_of(grant.resources, capacity_);
  const std::scoped_lock lock(mutex_);
  free_[static_cast<std::size_t>(grant.node)].give_back(demand, grant.gpus);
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
  std::vector<Stock> spare = free_;
  for (Waiter* waiter : waiters_) {
    waiter->node = roomiest(spare, waiter->demand);
    waiter->is_served = spare[waiter->node].fits(waiter->demand);
    waiter->gpus = spare[waiter->node].take(waiter->demand);
    if (waiter->is_served) {
      free_[waiter->node].take(waiter->demand, waiter->gpus);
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
