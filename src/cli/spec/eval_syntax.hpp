#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rung/value.hpp"

namespace rung::spec {

/// A parsed `eval` text.
struct Expression {
  enum class Kind {
    Constant,
    /// A comprehension's variable.
    Variable,
    /// `spec.config.a.b`, with `a/b` for its name.
    Reference,
    List,
    /// `[operands[0] for name in operands[1]]`
    Comprehension,
    /// A function or an operator. `np.exp` and `math.exp` are both named `exp`.
    Call,
    /// A function of `random` or `np.random`.
    Draw,
  };

  Kind kind = Kind::Constant;
  Value constant = {};
  std::string name = {};
  std::vector<Expression> operands = {};
};

/// Throws `InputError` for anything outside the small language, unknown names included.
Expression parse_expression(std::string_view text);

/// As `parse_expression`, with comparisons, `in`, `not`, `and` and `or`, and with bare names for
/// parameters. `a < b <= c` is a call of `compare` with `a`, "<", `b`, "<=" and `c`.
Expression parse_condition(std::string_view text);

}  // namespace rung::spec
