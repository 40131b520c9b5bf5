#pragma once

// Ray Tune runs the text of `{eval: ...}` as Python. rung reads arithmetic and random draws in
// Python's notation, and runs nothing. Every function here throws `InputError`.

#include <cstddef>
#include <string_view>

#include "cli/spec/eval_syntax.hpp"
#include "rung/space.hpp"

namespace rung::spec {

struct EvalParameter {
  Parameter parameter;
  /// The work that it took, which is at least the number of values in the parameter.
  std::size_t steps = 0;
};

/// A constant, a distribution or a choice if the text amounts to one, and otherwise a computed
/// parameter.
EvalParameter parameter_from_eval(std::string_view text);

/// For a condition without random draws.
bool holds_for(const Expression& condition, const Config& config);

}  // namespace rung::spec
