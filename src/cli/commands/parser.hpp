#pragma once

#include <string>
#include <vector>

#include "cli/commands/command.hpp"

namespace rung::cli {

/// Reads the words that follow a command's name. It throws an `InputError` that names the mistake.
Arguments parse_arguments(const Command& command, std::vector<std::string> words);

}  // namespace rung::cli
