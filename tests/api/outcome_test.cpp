// A trial's outcome is kept up step by step. Here it is worked out afresh from all results.

#include "core/engine/outcome.hpp"

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>

#include "core/engine/stamper.hpp"
#include "rung/random.hpp"

namespace rung {
namespace {

using KnownNumbers = std::map<std::string, double>;

struct FollowedTrial {
  void take(Result result) {
    stamper.stamp(result, 1, 0);
    detail::take_result(trial, result, {objective, {}});
  }

  Objective objective;
  TrialInfo trial = {};
  detail::Stamper stamper = {0, 1, {}, std::make_shared<const detail::Origin>(), false};
};

KnownNumbers numbers_of(const TrialInfo& trial) {
  KnownNumbers numbers;
  const Result outcome = trial.outcome();
  for (const Field& field : outcome.reported()) {
    EXPECT_EQ(detail::outcome_number(trial, field.key), field.value.number()) << field.key;
    if (const std::optional<double> number = field.value.number()) {
      numbers[field.key] = *number;
    }
  }
  return numbers;
}

/// Some of many keys, as numbers, null or text. It brings `latest` up to date.
Result sparse_result(Random& random, KnownNumbers& latest) {
  std::map<std::string, std::uint64_t> kinds;
  for (std::uint64_t left = random.below(50); left > 0; --left) {
    kinds["key" + std::to_string(random.below(120))] = random.below(10);
  }
  Result result;
  for (const auto& [key, kind] : kinds) {
    if (kind == 0) {
      result.set(key, nullptr);
    } else if (kind == 1) {
      result.set(key, "text");
      latest.erase(key);
    } else {
      result.set(key, latest[key] = random.uniform());
    }
  }
  return result;
}

TEST(KeptOutcome, HasTheNumbersOfTheBestStepAndElseTheLatest) {
  Random random(1);
  FollowedTrial by_last{minimize("loss")};
  FollowedTrial by_best{minimize("loss", Scope::Best)};
  KnownNumbers latest;
  KnownNumbers at_best{{"loss", 1e9}};
  for (int step = 1; step <= 300; ++step) {
    Result result = sparse_result(random, latest);
    result.set("loss", latest["loss"] = (30 * random.uniform()) - step);
    at_best = latest["loss"] < at_best["loss"] ? latest : at_best;
    by_last.take(result);
    by_best.take(result);
    ASSERT_EQ(numbers_of(by_last.trial), latest) << step;
    KnownNumbers expected = at_best;
    expected.insert(latest.begin(), latest.end());
    ASSERT_EQ(numbers_of(by_best.trial), expected) << step;

    TrialInfo judged_later = by_last.trial;
    detail::take_best_step(judged_later, by_best.trial);
    ASSERT_EQ(numbers_of(judged_later), expected) << step;
  }
}

TEST(KeptOutcome, CopiesNoEarlierNumberAtABestStep) {
  constexpr std::size_t steps = 5000;
  FollowedTrial followed{maximize("score", Scope::Best)};
  std::size_t copied = 0;
  for (std::size_t step = 1; step <= steps; ++step) {
    followed.take({{"score", step}, {"key" + std::to_string(step), step}});
    copied += followed.trial.best_result->reported().size();
    copied += followed.trial.earlier_at_best.all().size();
  }
  EXPECT_EQ(copied, 2 * steps);
  EXPECT_EQ(followed.trial.outcome().reported().size(), steps + 1);
}

}  // namespace
}  // namespace rung
