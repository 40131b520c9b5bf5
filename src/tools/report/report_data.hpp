#pragma once

#include <span>

#include "rung/report.hpp"
#include "tools/report/omissions.hpp"

namespace rung::detail {

/// All that the page shows, as its scripts read it. Each part has a limit to its size.
Value report_data(const Analysis& stored, const ReportOptions& options);

/// The newest images of these trials, in order, as far as a page can hold them.
Value report_images(const Analysis& analysis, std::span<const TrialId> ids, Omissions& omissions);

/// Empty if there is a best trial.
std::string why_none_is_best(const Analysis& analysis, const Objective& by);

}  // namespace rung::detail
