#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/engine/events.hpp"
#include "core/text/csv.hpp"
#include "core/text/json_text.hpp"
#include "rung/options.hpp"

namespace rung::detail {

enum class LogFile : std::uint8_t { Params, Results, Csv, TensorBoard, Errors };

inline constexpr std::array log_files{LogFile::Params, LogFile::Results, LogFile::Csv,
                                      LogFile::TensorBoard, LogFile::Errors};

/// A result as the members of a nested JSON object, without its braces.
void append_result_members(std::string& out, const Result& result, JsonStyle style);

/// The content of one trial's log files, in Ray's formats, as it piles up.
class LogText {
 public:
  explicit LogText(LogOptions options) : options_(std::move(options)) {}

  /// Sets the config that later results are logged with, and rewrites the text of `params.json`.
  void set_config(const Config& config);
  /// Lets the CSV header know of a result that comes later.
  void add_columns(const Result& result);
  void add_result(const Result& result);
  /// A class saves after it has reported, so the last JSON line learns of its checkpoint late.
  /// Ray's `Result.from_path` fails on a trial with checkpoints that no line names.
  void name_checkpoint(std::int64_t index);
  void add_failure(const event::Failed& failure);
  void add_end(const std::vector<Field>& varied_parameters, const Result& last_result);

  /// Whether a result had a column that the header lacks, and so its row too.
  bool has_outgrown_header() const { return has_results_ && columns_.size() > header_size_; }

  /// What has not been written yet. The caller empties it.
  std::string& pending(LogFile file) { return pending_.at(static_cast<std::size_t>(file)); }
  std::size_t pending_bytes() const;
  /// How many bytes at the end of `result.json` its pending text replaces. It tells only once.
  std::size_t take_replaced_bytes() { return std::exchange(replaced_bytes_, 0); }

 private:
  void add_json_line(const Result& result);

  LogOptions options_;
  std::array<std::string, log_files.size()> pending_;
  std::string config_json_;
  CsvColumns columns_;
  std::size_t header_size_ = 0;
  bool has_results_ = false;
  bool can_name_checkpoint_ = false;
  std::size_t replaced_bytes_ = 0;
  int failures_ = 0;
};

}  // namespace rung::detail
