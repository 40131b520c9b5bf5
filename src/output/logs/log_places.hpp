#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "output/logs/log_text.hpp"

namespace rung::detail {

/// The usual name of each `LogFile`.
using LogNames = std::array<std::string, log_files.size()>;
/// A bit for each `LogFile`.
using LogFileSet = std::bitset<log_files.size()>;

/// Where one trial's log files are. A trial may write a `progress.csv` or a `result.json` of its
/// own. rung then leaves that file alone, and its log goes on as `rung_progress.csv`.
class LogPlaces {
 public:
  /// For a trial whose directory has none of rung's files yet.
  static LogPlaces for_new_trial();

  std::string name_of(LogFile file, const LogNames& names) const;

  /// Gives up each name whose file is not as rung left it. Returns whether there was one.
  /// It does not look at the files that were `just_checked`.
  bool give_way(const std::filesystem::path& dir, const LogNames& names, LogFileSet just_checked);
  /// Finds the names that an earlier driver gave up.
  void recall(const std::filesystem::path& dir, const LogNames& names);

  bool is_given_up(LogFile file) const { return place_of(file).is_given_up; }
  std::optional<std::int64_t> size_of(LogFile file) const { return place_of(file).bytes; }
  /// Call it before each write, which may fail half way, and with the size after it.
  void set_size(LogFile file, std::optional<std::int64_t> bytes);

  static constexpr std::int64_t no_file = -1;

 private:
  struct Place {
    /// The file's size after rung last wrote it, if that is known.
    std::optional<std::int64_t> bytes;
    bool is_given_up = false;
  };

  const Place& place_of(LogFile file) const { return places_.at(static_cast<std::size_t>(file)); }

  std::array<Place, log_files.size()> places_;
};

}  // namespace rung::detail
