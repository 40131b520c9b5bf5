#include "output/logs/tensorboard.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/crc.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "core/base/result_access.hpp"
#include "core/text/crc32c.hpp"
#include "rung/random.hpp"
#include "support/missing_package.hpp"
#include "support/scratch_dir.hpp"

namespace rung::detail {
namespace {

using nlohmann::json;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

TEST(Crc32c, AgreesWithBoostAtEveryLength) {
  EXPECT_EQ(crc32c("123456789"), 0xE3069283);
  Random random(1);
  for (std::string bytes; bytes.size() < 300; bytes += static_cast<char>(random.bits())) {
    boost::crc_optimal<32, 0x1EDC6F41, ~0U, ~0U, true, true> expected;
    expected.process_bytes(bytes.data(), bytes.size());
    ASSERT_EQ(crc32c(bytes), expected.checksum()) << bytes.size();
  }
}

Result stamped(Result result, std::int64_t iteration, std::optional<std::int64_t> timesteps = {}) {
  ResultAccess::stamp(result) =
      Stamp{.step = iteration,
            .attempt = 1,
            .totals = {.iteration = iteration, .seconds = 9, .timesteps = timesteps, .episodes = 4},
            .seconds_this_step = 0.5,
            .seconds_since_restore = 2,
            .iterations_since_restore = iteration,
            .timesteps_since_restore = timesteps.value_or(0),
            .timestamp = 1000 + iteration,
            .checkpoint = 3,
            .origin = std::make_shared<const Origin>(),
            .node = nullptr};
  return result;
}

std::set<std::string> keys(const json& object) {
  std::set<std::string> found;
  for (const auto& item : object.items()) {
    found.insert(item.key());
  }
  return found;
}

class TensorBoard : public testing::Test {
 protected:
  void SetUp() override {
    python_ = std::getenv("RUNG_TEST_PYTHON");  // NOLINT(concurrency-mt-unsafe)
    if (python_ == nullptr || *python_ == '\0') {
      test::skip_for_missing_package("RUNG_TEST_PYTHON names no Python with TensorBoard");
    }
  }

  void write_run(const std::string& name, const std::vector<Result>& results,
                 const std::vector<Field>& parameters = {}) const {
    std::string bytes;
    append_tensorboard_header(bytes, 999.5);
    for (const Result& result : results) {
      append_tensorboard_result(bytes, result);
    }
    append_tensorboard_hparams(bytes, parameters, results.empty() ? Result() : results.back());
    dir_.write(name + "/events.out.tfevents.999.host", bytes);
  }

  json read_back() const {
    const std::string command = std::string("'") + python_ +
                                "' '" RUNG_TEST_SOURCE_DIR "/output/read_events.py' '" +
                                dir_.path().native() + "'";
    std::FILE* pipe = popen(command.c_str(), "r");
    json read = json::parse(pipe, nullptr, false);
    EXPECT_EQ(pclose(pipe), 0);
    return read;
  }

  json round_trip(const std::vector<Result>& results) const {
    write_run("run", results);
    return read_back().at("runs").at("run");
  }

 private:
  test::ScratchDir dir_;
  const char* python_ = nullptr;
};

TEST_F(TensorBoard, ReadsScalarsWithRaysTagsAndSteps) {
  const json run = round_trip({stamped({{"loss", 0.5}, {"eval", {{"hits", 7}}}}, 1),
                               stamped({{"loss", not_a_number}, {"good", true}}, 2, 0),
                               stamped({{"loss", 0.25}}, 3, 5'000'000'000)});
  EXPECT_EQ(run["version"], 2);
  const json& scalars = run["scalars"];
  EXPECT_EQ(scalars["ray/tune/loss"], json({{1001, 1, 0.5}, {1003, 5'000'000'000, 0.25}}));
  EXPECT_EQ(scalars["ray/tune/eval/hits"], json({{1001, 1, 7}}));
  EXPECT_EQ(scalars["ray/tune/good"], json({{1002, 2, 1}}));
}

TEST_F(TensorBoard, GetsEveryNumberButThoseRayLeavesOutAndEachOnce) {
  const Result result = stamped(
      {{"loss", 1}, {"note", "text"}, {"none", nullptr}, {"done", true}, {"config/lr", 0.1}}, 6,
      80);
  std::map<std::string, json> expected;
  result.for_each([&](std::string_view key, const Value& value) {
    if (value.number()) {
      expected.emplace(std::string("ray/tune/").append(key), json({{1006, 80, *value.number()}}));
    }
  });
  for (const char* key : {"config/lr", "pid", "timestamp", "time_total_s", "training_iteration"}) {
    EXPECT_EQ(expected.erase(std::string("ray/tune/") + key), 1);
  }
  EXPECT_EQ(round_trip({result})["scalars"], json(expected));
}

TEST_F(TensorBoard, SurvivesOddKeysAndValues) {
  const std::string long_key(20'000, 'k');
  const json scalars = round_trip({stamped({{"bad\xFF", 1},
                                            {"損失 \n", 2},
                                            {long_key, 3},
                                            {"up", infinity},
                                            {"down", -1e300},
                                            {"timesteps_total", 1e300}},
                                           1)})["scalars"];
  EXPECT_EQ(scalars.at("ray/tune/bad\uFFFD"), json({{1001, 1, 1}}));
  EXPECT_EQ(scalars.at("ray/tune/損失 \n"), json({{1001, 1, 2}}));
  EXPECT_EQ(scalars.at("ray/tune/" + long_key), json({{1001, 1, 3}}));
  EXPECT_EQ(scalars.at("ray/tune/up"), json({{1001, 1, "inf"}}));
  EXPECT_EQ(scalars.at("ray/tune/down"), json({{1001, 1, "-inf"}}));
}

TEST_F(TensorBoard, ReadsListsAsHistograms) {
  std::vector<double> ramp(300);
  std::iota(ramp.begin(), ramp.end(), 0.5);
  ramp.front() = 0;
  ramp.back() = 300;
  const json histograms = round_trip(
      {stamped({{"ramp", ramp},
                {"flat", std::vector<std::vector<double>>{{2, not_a_number}, {}, {infinity, 2, 2}}},
                {"vast", std::vector{-1.7e308, 1.7e308}},
                {"empty", Value::list({})},
                {"diverged", std::vector{not_a_number}},
                {"words", Value::list({1, "two"})}},
               4)})["histograms"];
  EXPECT_THAT(keys(histograms),
              testing::ElementsAre("ray/tune/flat", "ray/tune/ramp", "ray/tune/vast"));
  EXPECT_EQ(histograms["ray/tune/flat"], json::parse(R"({"step": 4, "count": 3, "min": 2, "max": 2,
      "sum": 6, "sum_squares": 12, "limits": [2], "buckets": [3]})"));
  EXPECT_EQ(histograms["ray/tune/ramp"]["buckets"], json(std::vector<int>(30, 10)));
  EXPECT_NEAR(histograms["ray/tune/ramp"]["limits"].front().get<double>(), 10, 1e-9);
  EXPECT_EQ(histograms["ray/tune/ramp"]["limits"].back(), 300);
  const json& vast = histograms["ray/tune/vast"];
  EXPECT_EQ(vast["buckets"].front(), 1);
  EXPECT_EQ(vast["buckets"].back(), 1);
  EXPECT_TRUE(std::ranges::is_sorted(vast["limits"].get<std::vector<double>>()));
}

TEST_F(TensorBoard, ShowsEveryTrialsParametersBesideItsLastMetrics) {
  write_run("a", {stamped({{"loss", 2}}, 1), stamped({{"loss", 0.5}}, 2)},
            {{"lr", 0.1}, {"bias", false}, {"opt/name", "sgd\xFF"}, {"opt/momentum", 0}});
  write_run("b", {}, {{"layers", std::vector{8, 4}}, {"clip", infinity}, {"decay", nullptr}});
  write_run("fixed", {stamped({{"loss", 1}}, 1)});
  const json hparams = read_back().at("hparams");
  EXPECT_EQ(hparams["columns"],
            json({"bias", "clip", "decay", "layers", "lr", "opt/momentum", "opt/name"}));
  const json& rows = hparams["rows"];
  ASSERT_THAT(keys(rows), testing::ElementsAre("a", "b"));
  EXPECT_EQ(rows["a"]["hparams"],
            json({{"lr", 0.1}, {"bias", false}, {"opt/name", "sgd\uFFFD"}, {"opt/momentum", 0}}));
  EXPECT_EQ(rows["a"]["metrics"].at("ray/tune/loss"), 0.5);
  EXPECT_EQ(rows["b"]["hparams"],
            json({{"layers", "[8, 4]"}, {"clip", "Infinity"}, {"decay", "null"}}));
}

}  // namespace
}  // namespace rung::detail
