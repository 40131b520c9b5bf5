#include "rung/schedulers/fifo.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "schedulers/driver.hpp"

namespace rung {
namespace {

TEST(Fifo, NeedsNoObjectiveAndStopsNothing) {
  test::Driver driver(Fifo(), {});
  EXPECT_EQ(driver.report(0, 1e9, NAN), Decision::Continue);
  EXPECT_EQ(driver.report(0, {}), Decision::Continue);
}

}  // namespace
}  // namespace rung
