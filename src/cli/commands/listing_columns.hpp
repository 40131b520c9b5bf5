#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rung/analysis.hpp"

namespace rung::cli {

/// A trial with its outcome, or with a result from its history.
struct ListedRow {
  const TrialInfo& trial;
  const Result& result;
};

struct ListedColumn {
  enum class Source { Result, Trial, Config };

  std::string title;
  Source source = Source::Result;
  std::string key;

  bool is_path() const { return source == Source::Trial && (key == "dir" || key == "checkpoint"); }
  /// Null if the row has nothing there.
  Value read(const Analysis& analysis, const ListedRow& row) const;
};

using ListedColumns = std::vector<ListedColumn>;

/// The columns that an experiment offers. A key names a result's field, failing that a fact about
/// the trial, and failing that a parameter. `trial/` and `config/` in front force the last two.
class ColumnCatalog {
 public:
  ColumnCatalog(const Analysis& analysis, std::vector<std::string> result_keys);

  bool has(const std::string& key) const { return find(key).has_value(); }
  /// An unknown key throws an `InputError` that names `flag` and the nearest key.
  ListedColumns named(const std::vector<std::string>& keys, std::string_view flag) const;

  // These three are for tables, and have short titles. They show what the rows are `sorted_by`.
  ListedColumns trial_summary(const ListedColumns& sorted_by) const;
  ListedColumns result_summary(const ListedColumns& sorted_by) const;
  ListedColumns trial_details(const TrialInfo& trial, const std::string& metric) const;

  // These two are for CSV, and have full titles.
  ListedColumns all_of_trials() const;
  ListedColumns all_of_results() const;

 private:
  /// Columns as they are gathered, each once.
  struct Gathered {
    ListedColumns columns = {};
    std::set<std::pair<ListedColumn::Source, std::string>> taken = {};
  };

  bool is_result_key(std::string_view key) const;
  bool is_parameter(std::string_view path) const;
  std::optional<ListedColumn> find(const std::string& key) const;
  ListedColumn column_for(const std::string& key, std::string_view flag) const;
  /// Adds it under its shortest title, unless it is there.
  void add(Gathered& gathered, ListedColumn::Source source, const std::string& key) const;
  void add_outcome(Gathered& gathered, const ListedColumns& sorted_by) const;
  std::vector<std::string> parameters() const;
  std::vector<std::string> varied_parameters() const;

  const Analysis& analysis_;
  std::vector<std::string> result_keys_;
  std::set<std::string, std::less<>> sorted_result_keys_;
};

}  // namespace rung::cli
