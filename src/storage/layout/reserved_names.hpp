#pragma once

#include <array>
#include <string_view>

// The names that rung takes for itself in an experiment's directory.

namespace rung::detail {

inline constexpr const char* store_file_name = "rung.db";

// The log files in each trial's directory.
inline constexpr const char* params_log_name = "params.json";
inline constexpr const char* result_log_name = "result.json";
inline constexpr const char* progress_log_name = "progress.csv";
inline constexpr const char* error_log_name = "error.txt";
inline constexpr std::array<std::string_view, 4> log_file_names = {
    params_log_name, result_log_name, progress_log_name, error_log_name};

/// Goes in front of a log file's name when the trial writes a file of that name itself.
inline constexpr const char* second_name_prefix = "rung_";

/// Starts the name of a directory that is still being written. A resume deletes such directories.
inline constexpr std::string_view staging_prefix = ".rung_writing_";

}  // namespace rung::detail
