#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "rung/detail/environment_variable.hpp"

namespace rung::test {

/// Marks the running test as skipped, or as failed under RUNG_TEST_NEEDS_SERVICES, which CI sets.
/// The caller must then return. In `SetUp`, either keeps the test's body from running.
inline void skip_for_missing_package(std::string_view lack) {
  if (!rung::detail::environment_variable("RUNG_TEST_NEEDS_SERVICES").empty()) {
    FAIL() << lack << "; run scripts/setup";
  }
  GTEST_SKIP() << lack;
}

}  // namespace rung::test
