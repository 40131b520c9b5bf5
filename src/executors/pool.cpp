#include "executors/pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <limits>
#include <memory>
#include <utility>

#include "executors/machine.hpp"
#include "rung/detail/checks.hpp"
#include "rung/error.hpp"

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
    : given_(capacity),
      capacity_(completed(capacity)),
      nodes_(static_cast<std::size_t>(capacity_.nodes), {"", capacity_}),
      free_(nodes_.size(), Stock(capacity_)) {}

Pool::Pool(Capacity largest, std::vector<Node> nodes)
    : capacity_(std::move(largest)), nodes_(std::move(nodes)) {
  for (const Node& node : nodes_) {
    free_.emplace_back(node.capacity);
  }
}

Pool& Pool::twin(const std::function<std::unique_ptr<Pool>(const Capacity&)>& make) {
  const std::scoped_lock lock(mutex_);
  if (!twin_) {
    twin_ = make(given_);
  }
  return *twin_;
}

bool Pool::retire(int node) {
  const std::scoped_lock lock(mutex_);
  Stock& stock = free_.at(static_cast<std::size_t>(node));
  // The last stays open, for other runs to try.
  const bool has_other = std::ranges::any_of(
      free_, [&](const Stock& other) { return &other != &stock && !other.is_closed(); });
  if (has_other) {
    stock.close();
  }
  return has_other;
}

std::int64_t Pool::slots_for(const Resources& request) const {
  const Demand demand = demand_of(request, capacity_);
  std::int64_t slots = 0;
  for (const Node& node : nodes_) {
    slots += std::min(Stock(node.capacity).room_for(demand),
                      std::numeric_limits<std::int64_t>::max() - slots);
  }
  if (slots == 0) {
    throw InputError("no one node has all that a trial asks for, so none could ever start");
  }
  return slots;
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
