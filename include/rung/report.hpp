#pragma once

#include <filesystem>
#include <optional>

#include "rung/analysis.hpp"

namespace rung {

struct ReportOptions {
  /// The experiment's objective if empty. Without either, what needs one is left out.
  Objective by = Objective();
  /// The page reloads itself so often, for a file that is written again during a run.
  std::optional<double> reload_seconds = {};
};

/// Writes one HTML file that needs no network and no other file. It replaces `file` whole or not at
/// all, and throws `StorageError` if it cannot.
void write_report(const Analysis& analysis, const std::filesystem::path& file,
                  const ReportOptions& options = {});

}  // namespace rung
