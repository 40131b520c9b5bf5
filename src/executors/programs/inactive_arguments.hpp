#pragma once

#include <string>
#include <vector>

#include "rung/value.hpp"

namespace rung::detail {

/// The parameters in a command that some configs lack.
struct OptionalParameters {
  std::vector<std::string> paths = {};
  /// Those of them whose values are flags, such as `--nesterov`. The flag before one is not its
  /// own.
  std::vector<std::string> switches = {};
};

/// The command without the arguments for parameters that the config lacks, and without their flags.
/// Throws `InputError` if such an argument also holds something else, which would be lost with it.
std::vector<std::string> without_inactive_arguments(const std::vector<std::string>& command,
                                                    const OptionalParameters& optional,
                                                    const Value& config);

}  // namespace rung::detail
