#pragma once

#include <string>

#include "cli/commands/command.hpp"
#include "cli/commands/console.hpp"

namespace rung::cli {

/// The list of commands, with the first example of each.
std::string overview(const CommandSet& set, const Terminal& terminal);
std::string help_for(const CommandSet& set, const Command& command, const Terminal& terminal);

}  // namespace rung::cli
