#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "os/process/child.hpp"

namespace rung::detail {

struct CommandOutcome {
  /// Unset if it was given up on.
  std::optional<ChildEnding> ending = {};
  std::string out = {};
  /// The last part of its stderr.
  std::string err = {};

  bool is_success() const { return ending && ending->is_success(); }
  /// The last three lines of `err`, or else how it ended.
  std::string complaint() const;
};

/// Runs a tool, found on the `PATH` by its first argument, to its end. Throws `InputError` if there
/// is none.
CommandOutcome run_command(ChildOptions options, std::optional<double> timeout_seconds,
                           const std::stop_token& stop = {});

}  // namespace rung::detail
