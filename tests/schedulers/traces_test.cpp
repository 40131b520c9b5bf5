// Replays decisions recorded from Ray Tune. traces/README.md has the format.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "rung/json.hpp"
#include "rung/schedulers/async_hyperband.hpp"
#include "rung/schedulers/median_stopping.hpp"
#include "schedulers/driver.hpp"
#include "support/scratch_dir.hpp"

namespace rung {
namespace {

namespace fs = std::filesystem;
using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

AnyScheduler make_scheduler(const std::string& name, const Config& settings) {
  const auto read = [&]<class T>(const char* key, T& option) {
    if constexpr (std::is_same_v<T, Number> || std::is_same_v<T, std::optional<double>>) {
      option = settings.contains(key) ? T(settings.get<double>(key)) : option;
    } else {
      option = settings.get_or(key, option);
    }
  };
  if (name == "AsyncHyperBand") {
    AsyncHyperBandOptions options;
    read("time_attr", options.time_attr);
    read("max_t", options.max_t);
    read("grace_period", options.grace_period);
    read("reduction_factor", options.reduction_factor);
    read("brackets", options.brackets);
    read("stop_last_trials", options.stop_last_trials);
    return AsyncHyperBand(options);
  }
  if (name == "MedianStopping") {
    MedianStoppingOptions options;
    read("time_attr", options.time_attr);
    read("grace_period", options.grace_period);
    read("min_samples_required", options.min_samples_required);
    read("min_time_slice", options.min_time_slice);
    read("hard_stop", options.hard_stop);
    return MedianStopping(options);
  }
  throw InputError("the trace is of an unknown scheduler, " + name);
}

AssertionResult replay(const fs::path& file) {
  const auto trace = nlohmann::json::parse(std::ifstream(file)).get<Config>();
  const Config settings(trace.at("scheduler_config"));
  test::Driver driver(make_scheduler(trace.get<std::string>("scheduler"), settings),
                      {.metric = settings.get<std::string>("metric"),
                       .mode = settings.at("mode") == "min" ? Mode::Min : Mode::Max});
  const Value::List& events = trace.at("events").items();
  for (auto next = events.begin(); next != events.end();) {
    const Config event(*next++);
    const TrialId trial = std::stoll(event.get<std::string>("trial").substr(1));
    const Value& kind = event.at("event");
    if (kind == "add") {
      driver.add(trial);
    } else if (kind == "complete") {
      driver.complete(trial, Result(event.at("result")));
    } else if (kind == "error") {
      const Value retry = {{"trial", event.at("trial")}, {"event", "add"}};
      driver.fail(trial, std::find(next, events.end(), retry) != events.end());
    } else {
      const Decision decision = driver.report(trial, Result(event.at("result")));
      // Ray has one word for both.
      const auto word = to_string(decision == Decision::Yield ? Decision::Pause : decision);
      if (event.at("decision") != word) {
        return AssertionFailure() << file << ": event " << next - events.begin() << ", " << event
                                  << ", got " << word;
      }
    }
  }
  return AssertionSuccess();
}

AssertionResult replay_all(const fs::path& dir) {
  int replayed = 0;
  std::string failures;
  for (const fs::directory_entry& entry : fs::directory_iterator(dir)) {
    const fs::path& file = entry.path();
    // The nan-* traces record defects of Ray's that rung does not share.
    if (file.extension() == ".json" && !file.filename().string().starts_with("nan-")) {
      ++replayed;
      if (const AssertionResult result = replay(file); !result) {
        failures.append(result.message()).append("\n");
      }
    }
  }
  if (replayed == 0) {
    return AssertionFailure() << dir << " has no traces";
  }
  return failures.empty() ? AssertionSuccess() : AssertionFailure() << failures;
}

TEST(SchedulerTraces, EveryDecisionIsRays) {
  const char* dir = std::getenv("RUNG_TRACE_DIR");  // NOLINT(concurrency-mt-unsafe): one thread.
  EXPECT_TRUE(replay_all(dir != nullptr ? dir : RUNG_TEST_SOURCE_DIR "/schedulers/traces"));
}

TEST(TraceReplay, FailsOnAnEmptyFolderOrADifferentDecision) {
  const test::ScratchDir dir;
  const auto write = [&](const char* name, const char* decision) {
    std::ofstream(dir.path() / name) << R"({"scheduler": "AsyncHyperBand",
      "scheduler_config": {"metric": "m", "mode": "max", "time_attr": "t"},
      "events": [{"trial": "t0", "event": "add"},
                 {"trial": "t0", "event": "result", "result": {"t": 1, "m": 1}, "decision": ")"
                                     << decision << R"("}]})";
  };
  write("nan-skipped.json", "STOP");
  EXPECT_FALSE(replay_all(dir.path()));
  write("right.json", "CONTINUE");
  EXPECT_TRUE(replay_all(dir.path()));
  write("wrong.json", "STOP");
  EXPECT_FALSE(replay_all(dir.path()));
}

}  // namespace
}  // namespace rung
