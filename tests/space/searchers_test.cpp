#include <gtest/gtest.h>

#include <cstdint>
#include <set>
#include <vector>

#include "rung/searchers/grid_search.hpp"
#include "rung/searchers/random_search.hpp"

namespace rung {
namespace {

/// What the searcher gives for `path` in its first six suggestions.
std::vector<double> suggested(const AnySearcher& any, const char* path, std::uint64_t seed = 0) {
  const auto searcher = any.make();
  searcher->setup({.space = {{"g", grid({1, 2, 3})}, {"x", uniform(0, 1)}}, .seed = seed});
  std::vector<double> values;
  for (std::int64_t index = 0; index < 6; ++index) {
    // Two points came first, so trials and suggestions are numbered differently.
    const TrialId trial = index + 2;
    const Suggestion suggestion =
        searcher->suggest({.trial = trial,
                           .index = index,
                           .seed = derive_seed(seed, static_cast<std::uint64_t>(trial))});
    EXPECT_EQ(suggestion.kind, Suggestion::Kind::Config);
    values.push_back(suggestion.config.get<double>(path));
  }
  return values;
}

TEST(GridSearch, WalksTheWholeGridForEachSample) {
  EXPECT_EQ(suggested(GridSearch(), "g"), (std::vector<double>{1, 2, 3, 1, 2, 3}));
  const std::vector<double> x = suggested(GridSearch(), "x");
  EXPECT_EQ(std::set(x.begin(), x.end()).size(), 6);
}

TEST(GridSearch, CanDrawOnceForEachPass) {
  const GridSearch constant({.constant_grid_search = true});
  const std::vector<double> x = suggested(constant, "x");
  EXPECT_EQ(x, (std::vector{x[0], x[0], x[0], x[3], x[3], x[3]}));
  EXPECT_NE(x[0], x[3]);
  EXPECT_NE(suggested(constant, "x", 1), x);
  EXPECT_NE(constant.settings(), GridSearch().settings());
}

TEST(RandomSearch, DrawsGridsLikeChoices) {
  EXPECT_FALSE(RandomSearch().walks_grid());
  EXPECT_NE(suggested(RandomSearch(), "g"), suggested(GridSearch(), "g"));
  EXPECT_EQ(suggested(RandomSearch(), "x"), suggested(GridSearch(), "x"));
  EXPECT_NE(suggested(RandomSearch(), "x", 1), suggested(RandomSearch(), "x", 2));
}

}  // namespace
}  // namespace rung
