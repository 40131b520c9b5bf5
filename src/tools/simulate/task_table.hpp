#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/searchers/unit_cube.hpp"
#include "tools/simulate/curve_source.hpp"

namespace rung::detail {

/// The configs of a table that lie in a space, which are called its entries.
class TaskTable {
 public:
  TaskTable(const std::filesystem::path& file, const Space& space, Objective objective);

  static const TaskTable& of(const Task& task) { return *task.table_; }

  const Space& space() const { return cube_.space(); }
  const Objective& objective() const { return objective_; }
  const CurveSource& curves() const { return *curves_; }
  std::size_t size() const { return entries_.size(); }
  std::size_t max_steps() const { return max_steps_; }
  /// Whether a config gets its own entry, and not the nearest.
  bool is_exact() const { return is_exact_; }
  /// What a config without an entry takes to fail: as long as a typical step.
  double failure_seconds() const { return failure_seconds_; }

  std::optional<std::size_t> entry_for(const Config& config,
                                       const std::vector<bool>& is_used) const;
  /// The curve of one of its seeds.
  std::size_t draw_curve(std::size_t entry, Random& random) const;
  /// `step` counts from 0.
  double regret(std::size_t entry, std::size_t step) const;

 private:
  struct Entry {
    std::size_t config = 0;
    Point point = {};
  };

  void read_entries(const TableIndex& table);
  void find_best_and_median();
  /// Over its seeds, signed so that higher is better.
  double mean_score(const Entry& entry, std::size_t step) const;
  double squared_distance(const Point& one, const Point& other) const;

  UnitCube cube_;
  Objective objective_;
  bool is_exact_;
  std::unique_ptr<const CurveSource> curves_;
  std::vector<Entry> entries_;
  /// Only if it is exact.
  std::map<Point, std::size_t> by_point_;
  std::size_t max_steps_ = 0;
  double failure_seconds_ = 1;
  double best_ = 0;
  double median_ = 0;
};

}  // namespace rung::detail
