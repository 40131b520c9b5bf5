#include "tools/report/parameter_table.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "core/base/config_access.hpp"
#include "core/base/paths.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t most_lists_to_name = 8;
constexpr std::size_t most_items_to_split = 32;

using Columns = std::map<std::string, Value::List>;

void add_row(Columns& columns, std::size_t rows, std::size_t row, const Value& map) {
  for (Field& leaf : leaves(map)) {
    columns.try_emplace(leaf.key, rows).first->second[row] =
        leaf.value.is_null() ? Value("null") : std::move(leaf.value);
  }
}

/// A few lists are the options of a choice, such as layer sizes. Many were drawn item by item.
bool has_drawn_lists(const Value::List& values) {
  std::set<std::string> lists;
  for (const Value& value : values) {
    if (value.kind() == Value::Kind::List && value.items().size() <= most_items_to_split) {
      lists.insert(to_string(value));
    } else if (!value.is_null()) {
      return false;
    }
  }
  return lists.size() > most_lists_to_name;
}

Columns split_lists(const std::string& path, const Value::List& lists) {
  Columns columns;
  for (std::size_t row = 0; row < lists.size(); ++row) {
    for (std::size_t i = 0; !lists[row].is_null() && i < lists[row].items().size(); ++i) {
      add_row(columns, lists.size(), row,
              Value::map({{join_path(path, std::to_string(i)), lists[row].items()[i]}}));
    }
  }
  return columns;
}

void add_varied(Columns columns, std::vector<ParameterColumn>& varied) {
  for (auto& [path, values] : columns) {
    if (has_drawn_lists(values)) {
      add_varied(split_lists(path, values), varied);
    } else if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
      varied.push_back({path, std::move(values)});
    }
  }
}

}  // namespace

std::vector<ParameterColumn> varied_parameters(const Analysis& analysis,
                                               std::span<const TrialId> ids) {
  Columns columns;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    add_row(columns, ids.size(), row, ConfigAccess::peek(analysis.trial(ids[row]).config));
  }
  std::vector<ParameterColumn> varied;
  add_varied(std::move(columns), varied);
  return varied;
}

}  // namespace rung::detail
