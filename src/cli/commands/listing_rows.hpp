#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands/listing_columns.hpp"
#include "storage/sqlite/archive.hpp"

namespace rung::cli {

enum class RowKind { Trials, Results };

/// The rows of a listing. They are read from the store on each visit, unless they are sorted.
class ListedRows {
 public:
  ListedRows(const Analysis& analysis, RowKind kind, std::vector<TrialId> trials,
             std::optional<std::size_t> limit);

  const Analysis& analysis() const { return analysis_; }
  RowKind kind() const { return kind_; }

  /// Null if the trial has not been repeated.
  const Confirmation* confirmation_of(TrialId id) const;

  /// Of all trials that have been read, chosen or not, in order of first appearance.
  std::vector<std::string> result_keys();
  /// Equal rows keep their order. NaN and missing values come last in either direction.
  void sort(const ListedColumns& by, bool is_descending);
  void for_each(const std::function<void(const ListedRow&)>& visit);

  /// Call it before writing, which may wait on a pager, so that no driver is held up.
  void release_store();

 private:
  struct SortedRow {
    std::vector<Value> keys;
    TrialId trial = 0;
    Result result;
    /// Keeps equal rows in order. `std::stable_sort` would, but Clang 19 warns inside that of
    /// libstdc++ 12.
    std::size_t position = 0;
  };

  /// Returns false as soon as `visit` does.
  bool visit_trial(TrialId id, const std::function<bool(const ListedRow&)>& visit);

  const Analysis& analysis_;
  RowKind kind_;
  std::vector<TrialId> trials_;
  std::size_t limit_;
  std::unique_ptr<detail::RowReader> reader_;
  std::optional<std::vector<SortedRow>> sorted_;
  std::vector<Confirmation> confirmations_ = analysis_.confirmations();
};

}  // namespace rung::cli
