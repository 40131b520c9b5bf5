#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "executors/programs/metric_gatherer.hpp"
#include "support/refusal.hpp"

namespace rung::detail {
namespace {

using testing::ElementsAre;

/// Each result as JSON.
std::vector<std::string> gather(const std::vector<std::string>& sources, std::string_view output) {
  const std::vector<MetricPattern> patterns(sources.begin(), sources.end());
  std::vector<std::string> results;
  MetricGatherer gatherer(patterns, "metric", [&](const Result& result) {
    results.push_back(to_string(result.to_value()));
  });
  for (std::size_t start = 0; start < output.size(); start += 5) {
    gatherer.read(MetricGatherer::Stream::Out, output.substr(start, 5));
  }
  gatherer.finish();
  return results;
}

TEST(ProgramPatterns, NumbersBecomeNumbersAndTheRestStaysText) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"007", "7"},
      {" +12 ", "12"},
      {"-.5", "-0.5"},
      {"3.", "3.0"},
      {"1E+02", "100.0"},
      {"2.5D-01", "0.25"},
      {"-nan", "NaN"},
      {"Inf", "Infinity"},
      {"1,234", R"("1,234")"},
      {"12ms", R"("12ms")"},
      {"+-1", R"("+-1")"},
      {"info", R"("info")"},
      {"", R"("")"},
      {"\xFF", "\"\xEF\xBF\xBD\""},
  };
  for (const auto& [printed, json] : cases) {
    EXPECT_THAT(gather({"^x=(.*)$"}, "x=" + printed + "\r\n"),
                ElementsAre(R"({"metric": )" + json + "}"));
  }
}

TEST(ProgramPatterns, OnlyNamedGroupsThatTookPartAreFields) {
  EXPECT_THAT(gather({R"((epoch|step) (?P<n>\d)( in (?<checkpoint>\d))?)"}, "epoch 1\rstep 2 in 3"),
              ElementsAre(R"({"n": 1})", R"({"checkpoint": "3", "n": 2})"));
}

TEST(ProgramPatterns, AResultIsCompleteWhenAllHaveMatchedOrOneMatchesAgain) {
  EXPECT_THAT(gather({R"(a(?<a>\d))", R"(b(?<b>\d))"}, "a1\nnoise\nb1\nb2\na3 b3\na4\na5\n"),
              ElementsAre(R"({"a": 1, "b": 1})", R"({"b": 2})", R"({"a": 3, "b": 3})",
                          R"({"a": 4})", R"({"a": 5})"));
}

TEST(ProgramPatterns, ALeftoverWithoutTheObjectiveIsKept) {
  EXPECT_THAT(gather({R"(a(?<a>\d))", R"(m(\d))"}, "a1\nm1\na2\n"),
              ElementsAre(R"({"a": 1, "metric": 1})", R"({"a": 2})"));
}

TEST(ProgramPatterns, AnOverlongLineIsPassedOver) {
  EXPECT_THAT(gather({R"(^x=(\d))"}, "\xEF\xBB\xBFx=1\nx=2" + std::string(70'000, '.') + "\nx=3"),
              ElementsAre(R"({"metric": 1})", R"({"metric": 3})"));
}

TEST(ProgramPatterns, ADeepSearchOutgrowsTheFastMatcher) {
  EXPECT_THAT(gather({R"(^(?:a|bb?)*=(\d))"}, std::string(20'000, 'a') + "=1"),
              ElementsAre(R"({"metric": 1})"));
}

TEST(ProgramPatterns, BadOnesAreRefused) {
  EXPECT_REFUSED("'loss=(\\d+' is not valid at offset 9: missing closing",
                 MetricPattern("loss=(\\d+"));
  EXPECT_REFUSED("has 0 groups and names none", MetricPattern("loss"));
  EXPECT_REFUSED("has 2 groups and names none", MetricPattern("(a)(b)"));
  EXPECT_REFUSED("gave up on the line", gather({"^(?<a>(a|aa)+)+$"}, std::string(60, 'a') + "!"));
}

}  // namespace
}  // namespace rung::detail
