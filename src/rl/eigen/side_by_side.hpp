#pragma once

#include <oneapi/tbb/parallel_invoke.h>

namespace rung::rl::detail {

/// Runs both in the trial's arena, rounding as this thread does.
template <class First, class Second>
void side_by_side(const First& first, const Second& second) {
  tbb::task_group_context context(tbb::task_group_context::isolated,
                                  tbb::task_group_context::fp_settings);
  tbb::parallel_invoke(second, first, context);
}

}  // namespace rung::rl::detail
