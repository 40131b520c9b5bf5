#pragma once

#include <string>
#include <vector>

#include "rung/trainable.hpp"

namespace rung {

struct ProgramOptions {
  /// The program and its arguments. No shell is involved. `{key}` or `{a/b}` that names a config
  /// value becomes that value: text as it is, anything else as JSON. An argument for a parameter
  /// that a config lacks is left out, with its flag, and a run refuses a misspelt name.
  std::vector<std::string> command = {};
  /// Regular expressions that lift metrics from lines of the program's output, for one that cannot
  /// print `RUNG` lines. Each named group is a result field.
  std::vector<std::string> metric_patterns = {};
};

/// Any program as a trainable, started anew for each attempt. It reports by printing
/// `RUNG {"loss": 0.3}` lines. Throws `InputError` for a bad pattern or a missing program.
AnyTrainable program(ProgramOptions options);

}  // namespace rung
