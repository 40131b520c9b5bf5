#include "rung/random.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <set>

#include "support/refusal.hpp"

namespace rung {
namespace {

// Stored experiments depend on these numbers. They were worked out apart from this code, in Python.
TEST(Random, GivesTheSameDrawsEverywhere) {
  Random random(0);
  EXPECT_EQ(random.bits(), 0xE220A8397B1DCDAF);
  EXPECT_EQ(random.bits(), 0x6E789E6AA1B965F4);
  EXPECT_EQ(random.bits(), 0x06C45D188009454F);
  EXPECT_EQ(Random(1).uniform(), 0.5665615751722809);
  EXPECT_EQ(Random(1).below(1000), 465);
  EXPECT_DOUBLE_EQ(Random(1).normal(), -0.034267321791851144);
  EXPECT_EQ(derive_seed(1, 2), 0xBCD9DBB49673066B);
  EXPECT_EQ(derive_seed(1, "é"), 0x6A765B30CE704912);
}

TEST(Random, BelowHasNoBiasEvenForAHugeCount) {
  // A plain remainder would put half of the draws in the first third.
  constexpr std::uint64_t third = std::uint64_t{1} << 62U;
  Random random(1);
  int in_first_third = 0;
  for (int i = 0; i < 9000; ++i) {
    in_first_third += random.below(3 * third) < third ? 1 : 0;
  }
  EXPECT_NEAR(in_first_third, 3000, 200);
  EXPECT_EQ(random.below(1), 0);
  EXPECT_REFUSED("must be positive", random.below(0));
}

TEST(Random, GoesOnFromItsState) {
  Random random(5);
  random.normal();
  Random restored(random.state());
  EXPECT_EQ(restored.normal(), random.normal());
  EXPECT_EQ(restored.bits(), random.bits());
}

TEST(Random, NeighbouringSeedsShareNoStream) {
  std::set<std::uint64_t> seeds;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    for (std::uint64_t index = 0; index < 100; ++index) {
      seeds.insert(derive_seed(seed, index));
    }
  }
  EXPECT_EQ(seeds.size(), 100 * 100);
}

}  // namespace
}  // namespace rung
