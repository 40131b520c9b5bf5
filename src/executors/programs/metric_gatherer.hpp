#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "executors/programs/metric_pattern.hpp"
#include "rung/result.hpp"

namespace rung::detail {

/// Makes results of what the patterns find in one attempt's output. A result is complete once
/// every pattern has matched, or just before one matches again.
class MetricGatherer {
 public:
  enum class Stream { Out, Err };

  /// An unnamed group is the field `metric`.
  MetricGatherer(std::span<const MetricPattern> patterns, std::string metric,
                 std::function<void(Result)> on_result);

  // These throw what `MetricPattern::match` does.
  void read(Stream stream, std::string_view bytes);
  /// For a program that ended well: its last lines need no newline, nor its last result all fields.
  void finish();

 private:
  struct Line {
    std::string text;
    bool is_too_long = false;
  };

  void end_line(Line& line);
  void search(std::string_view line);
  void complete_result();

  std::span<const MetricPattern> patterns_;
  std::string metric_;
  std::function<void(Result)> on_result_;
  std::array<Line, 2> lines_;
  std::vector<bool> has_matched_;
  Result gathered_;
};

}  // namespace rung::detail
