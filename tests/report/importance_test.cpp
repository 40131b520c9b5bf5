#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>
#include <numbers>

#include "rung/rung.hpp"

namespace rung {
namespace {

using Function = std::function<double(const Config&)>;

Analysis sampled(const Space& space, const Function& function, std::int64_t count) {
  const auto train = [&](const Config& config, Trial& trial) {
    trial.report({{"loss", function(config)}, {"flat", 1}});
  };
  return run({.trainable = train,
              .space = space,
              .objective = minimize("loss"),
              .num_samples = count,
              .searcher = RandomSearch(),
              .execution = {.executor = Executor::Inline}});
}

std::map<std::string, double> shares_of(const Space& space, const Function& function,
                                        std::int64_t count = 300) {
  std::map<std::string, double> shares;
  for (const Importance& each : sampled(space, function, count).importance()) {
    shares[each.parameter] = each.share;
  }
  return shares;
}

Space unit_cube() { return {{"a", uniform(0, 1)}, {"b", uniform(0, 1)}, {"c", uniform(0, 1)}}; }
double three_a_and_b(const Config& at) { return 3 * at.get<double>("a") + at.get<double>("b"); }

TEST(Importance, OfASumIsEachTermsVariance) {
  auto shares = shares_of(unit_cube(), three_a_and_b);
  EXPECT_NEAR(shares["a"], 0.9, 0.03);
  EXPECT_NEAR(shares["b"], 0.1, 0.03);
  EXPECT_LT(shares["c"], 0.01);
  EXPECT_NEAR(shares["a"] + shares["b"] + shares["c"], 1, 1e-12);
}

// Ishigami's function, whose total effects are 0.558, 0.442 and 0.244. Alone, c has none.
TEST(Importance, CountsWhatAParameterDoesOnlyTogetherWithAnother) {
  const auto ishigami = [](const Config& at) {
    const auto angle = [&](const char* name) {
      return std::numbers::pi * (2 * at.get<double>(name) - 1);
    };
    return std::sin(angle("a")) * (1 + 0.1 * std::pow(angle("c"), 4)) +
           7 * std::pow(std::sin(angle("b")), 2);
  };
  auto shares = shares_of(unit_cube(), ishigami, 1500);
  EXPECT_NEAR(shares["a"], 0.558 / 1.244, 0.06);
  EXPECT_NEAR(shares["b"], 0.442 / 1.244, 0.06);
  EXPECT_NEAR(shares["c"], 0.244 / 1.244, 0.06);
}

TEST(Importance, TakesChoicesLogScalesAndNestingAsTheyCome) {
  const Space space{{"net/kind", choice({"x", "y"})}, {"lr", loguniform(1e-9, 1)}, {"fixed", 3}};
  // Both terms have a variance of a quarter.
  auto shares = shares_of(space, [](const Config& at) {
    return (at.at("net/kind") == "x" ? 1 : 0) +
           std::numbers::sqrt3 * std::log10(at.get<double>("lr")) / 9;
  });
  EXPECT_EQ(shares.size(), 2);
  EXPECT_NEAR(shares["net/kind"], 0.5, 0.05);
}

TEST(Importance, CountsWhatTwoChoicesDoOnlyTogether) {
  const Space space{{"a", choice({"u", "v"})}, {"b", choice({"u", "v"})}, {"c", uniform(0, 1)}};
  auto shares = shares_of(space, [](const Config& at) {
    return (at.at("a") == at.at("b") ? 100 : 0) + at.get<double>("c");
  });
  EXPECT_NEAR(shares["a"], 0.5, 0.06);
  EXPECT_NEAR(shares["b"], 0.5, 0.06);
}

TEST(Importance, GivesNothingToTextForBeingNewInEachTrial) {
  Value::List tags;
  for (int tag = 0; tag < 5000; ++tag) {
    tags.emplace_back("run " + std::to_string(tag));
  }
  const Space space{{"a", uniform(0, 1)}, {"b", uniform(0, 1)}, {"tag", choice(tags)}};
  EXPECT_LT(shares_of(space, three_a_and_b).at("tag"), 0.01);
}

TEST(Importance, SplitsAListOfDrawsButNotAChoiceOfLists) {
  const Value draw{{"uniform", Value::list({0, 1})}};
  const Value sizes{{"choice", Value::list({Value::list({8, 8}), Value::list({9, 9})})}};
  const Space space(Value{{"betas", Value::list({draw, draw})}, {"sizes", sizes}});
  const auto shares = shares_of(space, [](const Config& at) { return at.get<double>("betas/1"); });
  EXPECT_THAT(shares, testing::ElementsAre(testing::Key("betas/0"),
                                           testing::Pair("betas/1", testing::Gt(0.98)),
                                           testing::Key("sizes")));
}

TEST(Importance, IsNotDecidedByAFewTrialsThatDiverged) {
  auto shares = shares_of(unit_cube(), [](const Config& at) {
    const auto c = at.get<double>("c");
    if (c > 0.96) {
      return c > 0.98 ? HUGE_VAL : std::nan("");
    }
    return c < 0.01 ? 1e300 : three_a_and_b(at);
  });
  EXPECT_GT(shares["a"], 0.6);
}

TEST(Importance, IsNotHiddenByASearcherThatHasSettled) {
  const Space space{
      {"a", loguniform(1e-6, 1)}, {"b", uniform(0, 1)}, {"c", choice({"u", "v", "w"})}};
  const auto loss = [](const Config& at) {
    return std::log10(at.get<double>("a")) / 2 + at.get<double>("b");
  };
  for (const AnySearcher& searcher : {AnySearcher(AutoSearch()), AnySearcher(Tpe())}) {
    const std::vector<Importance> shares = run({.trainable = loss,
                                                .space = space,
                                                .objective = minimize("loss"),
                                                .num_samples = 60,
                                                .searcher = searcher,
                                                .execution = {.executor = Executor::Inline}})
                                               .importance();
    ASSERT_EQ(shares.size(), 3);
    EXPECT_EQ(shares[0].parameter, "a");
    EXPECT_NEAR(shares[0].share, 0.9, 0.1);
  }
}

TEST(Importance, IsEmptyIfNothingVaried) {
  EXPECT_THAT(sampled(unit_cube(), three_a_and_b, 1).importance(), testing::IsEmpty());
  const Analysis analysis = sampled(unit_cube(), three_a_and_b, 9);
  EXPECT_THAT(analysis.importance(maximize("flat")), testing::IsEmpty());
  EXPECT_THAT(analysis.importance(maximize("absent")), testing::IsEmpty());
  EXPECT_EQ(analysis.importance().front().parameter, "a");
}

}  // namespace
}  // namespace rung
