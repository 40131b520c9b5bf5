#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "executors/programs/handed_directory.hpp"
#include "executors/programs/line_reader.hpp"
#include "executors/programs/metric_gatherer.hpp"
#include "os/process/child_output.hpp"
#include "rung/trial.hpp"

namespace rung::detail {

/// What a program has printed and its trial has yet to hear. Results are reported in order, and the
/// rest goes to the log.
class ReportQueue {
 public:
  ReportQueue(Trial& trial, ChildOutput& log, ProgramPlaces places,
              std::span<const MetricPattern> patterns, std::function<void(const PathClaim&)> claim);
  ReportQueue(const ReportQueue&) = delete;
  ReportQueue& operator=(const ReportQueue&) = delete;

  void read_out(std::string_view bytes);
  void read_err(std::string_view bytes);
  /// For when there is no more output. A program that did not end well may have left half a line.
  void finish(bool has_ended_well);

  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }
  bool has_room() const;
  bool is_checkpoint_next() const { return !empty() && entries_.front().checkpoint; }

  enum class Answer { GoOn, Done, Stop };
  /// Throws `InputError` when it comes to something that fails the attempt.
  Answer report_next();
  /// For the error of a program that misses a directory which it has handed over. Empty otherwise.
  std::string note_on_moves(std::string_view last_words) const;
  /// Logs all that is not reported by now, as it was printed.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::string output_before = {};
    /// Empty if patterns found the result.
    std::string line = {};
    Result result = {};
    std::optional<std::string> failure = {};
    std::filesystem::path named_dir = {};
    std::unique_ptr<HandedDirectory> checkpoint = {};
    std::size_t weight = 0;
  };

  /// The newest checkpoint from one of the program's directories.
  struct Taken {
    std::filesystem::path stored_as;
    std::vector<TreeEntry> left_in_place;
  };

  template <class Read>
  void read_with(Read read);
  void add_piece(LineReader::Piece piece);
  void add_result(Result result, std::string_view line);
  void time_step(Result& result);
  Entry& add_entry(std::string_view line);
  void take_checkpoints(std::size_t first);
  void take_checkpoint(Entry& entry, bool has_run_ahead);
  bool drop_waiting_checkpoints(const std::filesystem::path& named_dir);

  Trial& trial_;
  ChildOutput& log_;
  ProgramPlaces places_;
  std::function<void(const PathClaim&)> claim_;
  LineReader lines_;
  MetricGatherer gatherer_;

  Clock::time_point step_began_ = Clock::now();
  std::deque<Entry> entries_;
  std::size_t weight_ = 0;
  std::string output_after_;
  bool has_failure_ = false;
  bool has_warned_of_leftovers_ = false;
  std::map<std::filesystem::path, Taken> taken_;
};

}  // namespace rung::detail
