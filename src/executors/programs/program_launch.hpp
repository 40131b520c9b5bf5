#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "executors/programs/handed_directory.hpp"
#include "os/process/child.hpp"
#include "rung/trial.hpp"

namespace rung::detail {

/// Makes the trial's directory.
ProgramPlaces places_of(Trial& trial, const std::optional<std::filesystem::path>& restore_dir);

/// Writes the config's file, and says how to start the command for this trial.
ChildOptions prepare_launch(const std::vector<std::string>& command, const Trial& trial,
                            const ProgramPlaces& places, int node);

}  // namespace rung::detail
