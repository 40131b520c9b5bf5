#pragma once

#include <filesystem>

#include "cli/spec/document.hpp"
#include "rung/simulate.hpp"

namespace rung::spec {

/// Whether its name is that of a YAML or JSON file, and not of a table.
bool is_task_file(const std::filesystem::path& file);

/// Reads `table`, `metric`, `mode` and `config`, and optionally `scope` and `forbid`. Throws
/// `InputError`, with the place.
Task read_task(const std::filesystem::path& file, Notices& notices);

}  // namespace rung::spec
