#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "rung/scheduler.hpp"
#include "rung/searcher.hpp"

namespace rung {

/// The made-up experiments that a method is checked on. Each step takes about a simulated second.
struct ConformanceOptions {
  /// Unset means a mixed space with a conditional part.
  std::optional<Space> space = {};
  /// The field that the trials report, beside the automatic ones.
  Objective objective = minimize("loss");
  std::int64_t num_samples = 24;
  /// The length of a trial that nothing stops.
  std::int64_t steps = 27;
  std::uint64_t seed = 0;
};

struct ConformanceCheck {
  std::string name = {};
  /// What went wrong; empty if it passed.
  std::string failure = {};
};

struct ConformanceReport {
  std::vector<ConformanceCheck> checks = {};

  bool passed() const;
};

std::ostream& operator<<(std::ostream& out, const ConformanceReport& report);

/// Run a method through the real controller on a simulated clock: with one worker and many, with
/// failures, NaN and missing metrics, and killed and resumed at many moments. They need no test
/// framework: `auto report = check_scheduler(Mine()); EXPECT_TRUE(report.passed()) << report;`.
ConformanceReport check_scheduler(const AnyScheduler& scheduler,
                                  const ConformanceOptions& options = {});
ConformanceReport check_searcher(const AnySearcher& searcher,
                                 const ConformanceOptions& options = {});

}  // namespace rung
