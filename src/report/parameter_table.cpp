#include "report/parameter_table.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "api/config_access.hpp"
#include "api/paths.hpp"

namespace rung::detail {

std::vector<ParameterColumn> varied_parameters(const Analysis& analysis,
                                               std::span<const TrialId> ids) {
  std::map<std::string, Value::List> columns;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    for (Field& leaf : leaves(ConfigAccess::peek(analysis.trial(ids[row]).config))) {
      columns.try_emplace(leaf.key, ids.size()).first->second[row] = std::move(leaf.value);
    }
  }
  std::vector<ParameterColumn> varied;
  for (auto& [path, values] : columns) {
    if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
      varied.push_back({path, std::move(values)});
    }
  }
  return varied;
}

}  // namespace rung::detail
