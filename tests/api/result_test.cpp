#include "rung/result.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "core/base/result_access.hpp"
#include "rung/objective.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

using Keys = std::vector<std::string>;

Result stamped(Result result) {
  detail::Stamp stamp;
  stamp.trial = 7;
  stamp.step = 3;
  stamp.attempt = 2;
  stamp.totals.iteration = 30;
  stamp.totals.seconds = 1.5;
  stamp.origin =
      std::make_shared<detail::Origin>(detail::Origin{0, "5f1c2", 42, "host", "address"});
  detail::ResultAccess::stamp(result) = stamp;
  return result;
}

TEST(Result, FlattensMapsAndKeepsTheOrder) {
  const Result result = {{"loss", 0.3},
                         {"eval", {{"accuracy", 0.9}}},
                         {"empty", Value::map()},
                         {"counts", Value::list({{{"a", 1}}})}};
  EXPECT_EQ(detail::keys_of(result), (Keys{"loss", "eval/accuracy", "counts"}));
  EXPECT_EQ(result.get<double>("eval/accuracy"), 0.9);
}

TEST(Result, SetReplacesInPlace) {
  Result result = {{"a/b", 1}, {"c", 2}};
  result.set("a", {{"b", 3}});
  EXPECT_EQ(result.reported(), (std::vector<Field>{{"a/b", 3}, {"c", 2}}));
}

TEST(Result, NumberTellsNanFromMissing) {
  const Result result = {{"loss", NAN}, {"note", "0.5"}};
  EXPECT_TRUE(std::isnan(result.number("loss").value_or(0)));
  EXPECT_EQ(result.number("note"), std::nullopt);
  EXPECT_EQ(result.number("absent"), std::nullopt);
  EXPECT_REFUSED("did you mean 'loss'?", result.get<double>("los"));
}

TEST(Result, NestsAgainWithoutLosingAField) {
  const Result result = {{"loss/train", 2}, {"loss", 1}, {"eval/a", 3}, {"eval/a/b", 4}};
  EXPECT_EQ(to_string(result.to_value()),
            R"({"eval": {"a": 3}, "eval/a/b": 4, "loss": 1, "loss/train": 2})");
  EXPECT_EQ(Result(result.to_value()).to_value(), result.to_value());
}

TEST(Result, AKeyTooDeepToNestStaysWhole) {
  std::string key = "a";
  for (int depth = 0; depth < 100; ++depth) {
    key += "/a";
  }
  EXPECT_EQ((Result{{key, 1}}.to_value()), (Value{{key, 1}}));
}

TEST(Result, HasNoAutomaticFieldsUntilReported) {
  const Result result;
  EXPECT_TRUE(result.empty());
  EXPECT_EQ(result.step(), 0);
  EXPECT_FALSE(result.contains("training_iteration"));
  EXPECT_THROW(detail::stamp_of(result), Error);
}

TEST(Result, ShowsAutomaticFieldsOnceReported) {
  const Result result = stamped({});
  EXPECT_FALSE(result.empty());
  EXPECT_EQ(result.step(), 3);
  EXPECT_EQ(result.attempt(), 2);
  EXPECT_EQ(result.get<int>("training_iteration"), 30);
  EXPECT_EQ(result.number("time_total_s"), 1.5);
  EXPECT_EQ(result.at("trial_id"), "5f1c2_00007");
  EXPECT_EQ(result.at("done"), false);
  EXPECT_FALSE(result.contains("timesteps_total"));
  EXPECT_FALSE(result.contains("timesteps_since_restore"));
}

TEST(Result, NamesACheckpointOnlyForAFunction) {
  Result result = stamped({});
  EXPECT_FALSE(result.contains("checkpoint_dir_name"));
  detail::stamp_of(result).checkpoint = detail::Stamp::no_checkpoint;
  EXPECT_TRUE(result.at("checkpoint_dir_name").is_null());
  detail::stamp_of(result).checkpoint = 3;
  EXPECT_EQ(result.at("checkpoint_dir_name"), "checkpoint_000003");
}

TEST(Result, AFieldSetLaterShadowsTheAutomaticOneEverywhere) {
  const Result result = stamped({}).set("time_total_s", 9);
  EXPECT_EQ(result.number("time_total_s"), 9);
  EXPECT_EQ(*result.to_value().find("time_total_s"), 9);
  EXPECT_EQ(std::ranges::count(detail::keys_of(result), "time_total_s"), 1);
}

TEST(Objective, SignsTheScoreSoThatHigherIsBetter) {
  const Result result = {{"loss", 2}};
  EXPECT_EQ(minimize("loss").score(result), -2);
  EXPECT_EQ(maximize("loss").score(result), 2);
  EXPECT_EQ(minimize("other").score(result), std::nullopt);
}

TEST(Objective, NanRanksBelowEveryNumber) {
  EXPECT_TRUE(outranks(-INFINITY, NAN));
  EXPECT_FALSE(outranks(NAN, -INFINITY));
  EXPECT_FALSE(outranks(NAN, NAN));
  EXPECT_FALSE(outranks(1, 1));
}

}  // namespace
}  // namespace rung
