#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "executors/stock.hpp"
#include "rung/resources.hpp"

namespace rung::detail {

/// What a trial holds, until it is given to `Pool::release` unchanged.
struct Grant {
  Resources resources = {};
  /// In ascending order.
  std::vector<int> gpus = {};
  int node = 0;
};

/// Hands out a capacity. Any thread may use it.
class Pool {
 public:
  /// Amounts left unset are the machine's. Throws `InputError` for an invalid one.
  explicit Pool(const Capacity& capacity);

  const Capacity& capacity() const { return capacity_; }

  /// How many such requests fit at once; the largest integer if it asks for nothing. Throws
  /// `InputError` if the request is invalid or can never fit.
  std::int64_t slots_for(const Resources& request) const;

  /// Blocks until the request fits; nothing if the token is stopped first. Throws as `slots_for`
  /// does. A request goes ahead of earlier ones only with what they do not need, so none starves.
  std::optional<Grant> acquire(const Resources& request, std::stop_token stop);
  void release(const Grant& grant);

  /// How many calls of `acquire` are blocked.
  std::size_t num_waiting() const;

 private:
  struct Waiter;

  void serve_waiters();

  Capacity capacity_;
  mutable std::mutex mutex_;
  /// One for each node.
  std::vector<Stock> free_;
  std::vector<Waiter*> waiters_;
};

struct PoolAccess {
  static Pool& pool(const ResourcePool& shared) { return *shared.pool_; }
};

}  // namespace rung::detail
