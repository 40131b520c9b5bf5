#include "cli/commands/listing_rows.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/text/csv.hpp"
#include "session/findings.hpp"

namespace rung::cli {
namespace {

/// The groups in which sorted values stand, whatever the direction.
enum class SortGroup { Numbers, Texts, Others, NaN, Missing };

SortGroup sort_group(const Value& value) {
  if (const std::optional<double> number = value.number()) {
    return std::isnan(*number) ? SortGroup::NaN : SortGroup::Numbers;
  }
  if (value.is_null()) {
    return SortGroup::Missing;
  }
  return value.kind() == Value::Kind::Text ? SortGroup::Texts : SortGroup::Others;
}

std::partial_ordering order_within(SortGroup group, const Value& left, const Value& right) {
  // A `double` cannot tell large integers apart.
  const auto exact = [](const Value& value) {
    return value.kind() == Value::Kind::Integer ? static_cast<long double>(value.as<std::int64_t>())
                                                : static_cast<long double>(*value.number());
  };
  switch (group) {
    case SortGroup::Numbers: return exact(left) <=> exact(right);
    case SortGroup::Texts: return left.text() <=> right.text();
    case SortGroup::Others: return to_string(left) <=> to_string(right);
    default: return std::partial_ordering::equivalent;
  }
}

bool sorts_before(const std::vector<Value>& left, const std::vector<Value>& right,
                  bool is_descending) {
  for (std::size_t i = 0; i < left.size(); ++i) {
    const SortGroup group = sort_group(left[i]);
    if (const SortGroup other = sort_group(right[i]); group != other) {
      return group < other;
    }
    if (const auto order = order_within(group, left[i], right[i]); std::is_neq(order)) {
      return std::is_lt(order) != is_descending;
    }
  }
  return false;
}

}  // namespace

ListedRows::ListedRows(const Analysis& analysis, RowKind kind, std::vector<TrialId> trials,
                       std::optional<std::size_t> limit)
    : analysis_(analysis),
      kind_(kind),
      trials_(std::move(trials)),
      limit_(limit.value_or(std::numeric_limits<std::size_t>::max())),
      reader_(kind == RowKind::Results
                  ? detail::AnalysisAccess::findings(analysis).archive->reader()
                  : nullptr) {}

bool ListedRows::visit_trial(TrialId id, const std::function<bool(const ListedRow&)>& visit) {
  const TrialInfo& trial = analysis_.trial(id);
  if (kind_ == RowKind::Trials) {
    return visit({trial, trial.outcome()});
  }
  return detail::visit_history(detail::AnalysisAccess::findings(analysis_), *reader_, id,
                               [&](const Result& result) { return visit({trial, result}); });
}

const Confirmation* ListedRows::confirmation_of(TrialId id) const {
  const auto found = std::ranges::find(confirmations_, id, &Confirmation::trial);
  return found != confirmations_.end() ? &*found : nullptr;
}

std::vector<std::string> ListedRows::result_keys() {
  detail::CsvColumns seen;
  for (const TrialInfo& trial : analysis_.trials()) {
    visit_trial(trial.id, [&](const ListedRow& row) {
      row.result.for_each([&](std::string_view key, const Value& /*value*/) { seen.add(key); });
      return true;
    });
  }
  return seen.names();
}

void ListedRows::sort(const ListedColumns& by, bool is_descending) {
  std::vector<SortedRow> rows;
  std::size_t position = 0;
  const auto keep_first = [&] {
    std::ranges::sort(rows, [&](const SortedRow& left, const SortedRow& right) {
      return left.position < right.position ? !sorts_before(right.keys, left.keys, is_descending)
                                            : sorts_before(left.keys, right.keys, is_descending);
    });
    rows.resize(std::min(rows.size(), limit_));
  };
  for (const TrialId id : trials_) {
    visit_trial(id, [&](const ListedRow& row) {
      rows.push_back({{}, id, row.result, position++});
      for (const ListedColumn& column : by) {
        rows.back().keys.push_back(column.read(analysis_, row));
      }
      // With a limit, memory does not grow with the experiment.
      if (rows.size() / 2 > limit_) {
        keep_first();
      }
      return true;
    });
  }
  release_store();
  keep_first();
  sorted_ = std::move(rows);
}

void ListedRows::for_each(const std::function<void(const ListedRow&)>& visit) {
  if (sorted_) {
    for (const SortedRow& row : *sorted_) {
      visit({analysis_.trial(row.trial), row.result});
    }
    return;
  }
  std::size_t left = limit_;
  for (auto id = trials_.begin(); id != trials_.end() && left > 0; ++id) {
    visit_trial(*id, [&](const ListedRow& row) {
      visit(row);
      return --left > 0;
    });
  }
}

void ListedRows::release_store() {
  if (reader_) {
    reader_->release_lock();
  }
}

}  // namespace rung::cli
