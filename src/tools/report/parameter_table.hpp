#pragma once

#include <span>
#include <string>
#include <vector>

#include "rung/analysis.hpp"

namespace rung::detail {

/// One parameter over some trials. It is null where a trial lacks it, and "null" where it is null.
struct ParameterColumn {
  std::string path;
  Value::List values;
};

/// Those that are not the same in all of these trials, by path.
std::vector<ParameterColumn> varied_parameters(const Analysis& analysis,
                                               std::span<const TrialId> ids);

}  // namespace rung::detail
