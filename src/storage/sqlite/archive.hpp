#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "storage/sqlite/row.hpp"

namespace rung::detail {

/// Looks events up, on one thread. Throws `StorageError` for one that is missing or damaged.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Valid until the next call.
  virtual Row row(std::int64_t seq) = 0;
  virtual Event event(std::int64_t seq, const Origins& origins) = 0;
  /// Call this before a wait of unknown length, so that the lock does not hold up a driver.
  virtual void release_lock() {}
};

/// Where an experiment's events are kept. Any thread may use it.
class Archive {
 public:
  virtual ~Archive() = default;

  /// It may hold a lock on the store, so do not keep it while idle.
  virtual std::unique_ptr<RowReader> reader() const = 0;
};

/// One trial's events, by `seq`.
struct Trail {
  /// For each step in order, the result of the newest attempt that made it. If the trial has
  /// terminated, they stop at its last result, however far an earlier attempt had got.
  std::vector<std::int64_t> results;
  /// All but results, in order.
  std::vector<std::int64_t> others;
};

/// Follows the links back from the trial's event `last_seq`.
Trail find_trail(RowReader& reader, TrialId trial, std::int64_t last_seq);

}  // namespace rung::detail
