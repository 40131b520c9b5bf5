#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "cli/commands/command.hpp"
#include "cli/commands/listing_choices.hpp"
#include "cli/commands/run_log.hpp"
#include "os/machine/sleep.hpp"
#include "os/process/countdown.hpp"
#include "rung/error.hpp"
#include "rung/interrupt.hpp"
#include "rung/report.hpp"
#include "tools/report/report_data.hpp"

namespace rung::cli {
namespace {

constexpr double seconds_between_reports = 2;
constexpr double seconds_for_run_to_start = 10;

std::filesystem::path report_file(const Arguments& arguments, const Analysis& analysis) {
  const std::filesystem::path file = arguments.find("out").value_or(analysis.dir() / "report.html");
  std::error_code absent;
  // Only an HTML file is replaced, so that a mistyped path cannot overwrite a store or a log.
  if (file.empty() || is_directory(file, absent) ||
      (is_regular_file(file, absent) && file.extension() != ".html" && file.extension() != ".htm" &&
       file_size(file, absent) > 0)) {
    throw InputError(fmt::format(
        "--out is '{}', but must be a new file, or an .html one to replace", file.string()));
  }
  return file;
}

/// A watcher may be started just before its run.
Analysis open_soon(const Arguments& arguments) {
  for (const detail::Countdown patience(arguments.has("watch") ? seconds_for_run_to_start : 0);;) {
    try {
      return open_listed(arguments);
    } catch (const InputError&) {
      if (patience.seconds_left() <= 0) {
        throw;
      }
      detail::sleep_unless_stopped(0.1, {});
    }
  }
}

int make_report(const Arguments& arguments, Registry& /*registry*/) {
  Analysis analysis = open_soon(arguments);
  const std::filesystem::path file = report_file(arguments, analysis);
  ReportOptions options;
  if (arguments.has("metric") || arguments.has("mode") || arguments.has("scope")) {
    options.by = chosen_objective(arguments, analysis.objective());
  }
  if (arguments.has("watch") && !analysis.end_reason()) {
    const InterruptGuard interrupt;
    print_remark(fmt::format("Keeping {} current until the run ends, or Ctrl-C.", file.string()));
    while (!analysis.end_reason() && !interrupt.token().stop_requested()) {
      const detail::Countdown since(0);
      write_report(analysis, file, {.by = options.by, .reload_seconds = 5});
      // Waiting ten times as long as the report took keeps a large one from occupying a core.
      detail::sleep_unless_stopped(std::max(seconds_between_reports, -10 * since.seconds_left()),
                                   interrupt.token());
      analysis = open_listed(arguments);
    }
  }
  write_report(analysis, file, options);
  print_remark("Wrote " + file.string());
  if (!options.by.empty()) {
    if (const std::string why = detail::why_none_is_best(analysis, options.by); !why.empty()) {
      print_remark("It has no best config: " + why);
    }
  }
  return 0;
}

}  // namespace

Command report_command() {
  std::vector<Flag> flags = ranking_flags();
  flags.push_back({.name = "out", .value_name = "FILE", .help = "DIR/report.html by default"});
  flags.push_back({.name = "watch", .help = "Keep it current until the run ends"});
  return {.name = "report",
          .summary = "Write one HTML page of charts and tables, which works offline",
          .usages = {"DIR [--out FILE] [--watch] [--metric FIELD --mode min|max]"},
          .flags = std::move(flags),
          .positional = {"DIR"},
          .examples = {{"A page to send to someone", "rung report rung_results/mlp --out mlp.html"},
                       {"Follow a run in the browser", "rung report rung_results/mlp --watch"}},
          .run = make_report};
}

}  // namespace rung::cli
