// The files and directories that real runs leave for their trials.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <limits>
#include <nlohmann/json.hpp>
#include <thread>

#include "rung/rung.hpp"
#include "support/captured_process.hpp"
#include "support/child_process.hpp"
#include "support/file_text.hpp"
#include "support/missing_package.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::ElementsAre;
using testing::MatchesRegex;
using Reals = std::numeric_limits<double>;

const std::string date = "[0-9]{4}-[0-9]{2}-[0-9]{2}_[0-9]{2}-[0-9]{2}-[0-9]{2}";

class TrialFiles : public testing::Test {
 protected:
  TrialFiles() { walk_.checkpoints = {}; }

  static std::vector<std::string> names_in(const fs::path& dir) {
    std::vector<std::string> names;
    for (const auto& [name, text] : contents_under(dir)) {
      names.push_back(name.starts_with("events.out.tfevents.") ? "events" : name);
    }
    return names;
  }

  /// The first trial fails in its sixth step, and again in the fifth.
  Analysis run_with_retries() {
    walk_.checkpoints.every_iterations = 3;
    walk_.failures.max_failures = 2;
    walk_.trainable = walker([](const Trial& trial, std::int64_t step) {
      if (trial.id() == 0 && trial.attempt() < 3 && step + trial.attempt() == 7) {
        throw std::runtime_error("bad luck " + std::to_string(trial.attempt()));
      }
    });
    return run(walk_);
  }

  QuickDir scratch_;
  Experiment walk_ = stored_walk(scratch_.path());
};

class ReadByPython : public TrialFiles {
 protected:
  void SetUp() override {
    python_ = std::getenv("RUNG_TEST_PYTHON");  // NOLINT(concurrency-mt-unsafe)
    if (python_ == nullptr || *python_ == '\0') {
      skip_for_missing_package("RUNG_TEST_PYTHON names no Python with TensorBoard");
    }
  }

  json read(const std::string& script, const fs::path& dir) const {
    const auto [status, output] =
        ChildProcess({python_, RUNG_TEST_SOURCE_DIR "/output/" + script, dir}).wait();
    EXPECT_EQ(status, 0);
    return json::parse(output);
  }

  json logs_of(const std::vector<Result>& results) {
    walk_.num_samples = 1;
    walk_.stop = {};
    walk_.trainable = [&](Trial& trial) {
      for (const Result& result : results) {
        trial.report(result);
      }
    };
    return read("read_logs.py", run(walk_).dir(0));
  }

 private:
  const char* python_ = nullptr;
};

TEST_F(ReadByPython, ResultsAreNestedAndCarryTheConfig) {
  walk_.space = {{"opt", {{"lr", 0.5}}}, {"clip", Reals::infinity()}};
  const json logs =
      logs_of({{{"loss", Reals::quiet_NaN()}, {"eval", {{"hits", std::vector{1, 2}}}}},
               {{"loss", -Reals::infinity()}, {"note", "a\n\"b\"\xFF"}},
               {{"loss", 1}, {"loss/train", 2}, {"config/lr", 3}, {"done", true}}});
  const json config{{"opt", {{"lr", 0.5}}}, {"clip", "bare Infinity"}};
  EXPECT_EQ(logs.at("params"), config);
  const json& results = logs.at("results");
  ASSERT_EQ(results.size(), 3);
  EXPECT_EQ(results[0].at("loss"), "bare NaN");
  EXPECT_EQ(results[0].at("eval"), json({{"hits", {1, 2}}}));
  EXPECT_EQ(results[1].at("loss"), "bare -Infinity");
  EXPECT_EQ(results[1].at("note"), "a\n\"b\"\uFFFD");
  EXPECT_EQ(results[2].at("loss"), 1);
  EXPECT_EQ(results[2].at("loss/train"), 2);
  EXPECT_FALSE(results[2].contains("config/lr"));
  int iteration = 0;
  for (const json& result : results) {
    EXPECT_EQ(result.at("config"), config);
    EXPECT_EQ(result.at("training_iteration"), ++iteration);
    EXPECT_EQ(result.at("done"), iteration == 3);
  }
}

TEST_F(ReadByPython, TheTableKeepsLateColumnsAndTextAsText) {
  const json logs = logs_of({{{"loss", -0.5}, {"note", "=1+1"}},
                             {{"note", "a,\"b\"\r\nc"}, {"loss", Reals::quiet_NaN()}},
                             {{"eval", {{"good", true}}}, {"=key", std::vector{1, 2}}}});
  const json& columns = logs.at("columns");
  EXPECT_EQ(columns.at("loss"), json({"-0.5", "nan", ""}));
  EXPECT_EQ(columns.at("note"), json({"'=1+1", "a,\"b\"\r\nc", ""}));
  EXPECT_EQ(columns.at("eval/good"), json({"", "", "True"}));
  EXPECT_EQ(columns.at("'=key"), json({"", "", "[1, 2]"}));
  EXPECT_EQ(columns.at("training_iteration"), json({"1", "2", "3"}));
  EXPECT_EQ(columns.size(), logs.at("header").size());
  EXPECT_FALSE(columns.contains("config/x"));
}

TEST_F(ReadByPython, TheTableHasOneHeaderForAColumnThatComesAfterAResume) {
  const fs::path dir = cancel_walk_at(walk_, 0, 2).dir(0);
  walk_.trainable = [](Trial& trial) {
    trial.report({{"late", 5 + trial.iteration()}, {"loss", 1}});
  };
  run(walk_);
  const json columns = read("read_logs.py", dir).at("columns");
  EXPECT_EQ(columns.at("training_iteration"), json({"1", "2", "3"}));
  EXPECT_EQ(columns.at("late"), json({"", "", "7"}));
  EXPECT_EQ(columns.at("loss").at(2), "1");
}

TEST_F(ReadByPython, RetriesLeaveEachStepOnceInEveryFile) {
  const Analysis analysis = run_with_retries();
  const json logs = read("read_logs.py", analysis.dir(0));
  EXPECT_EQ(logs.at("columns").at("training_iteration"), json({"1", "2", "3", "4", "5", "6"}));
  EXPECT_EQ(logs.at("columns").at("iterations_since_restore"),
            json({"1", "2", "3", "1", "2", "3"}));
  EXPECT_EQ(logs.at("results").size(), 6);

  const json board = read("read_events.py", analysis.dir());
  ASSERT_EQ(board.at("runs").size(), 3);
  for (const TrialInfo& trial : analysis.trials()) {
    json points;
    for (const Result& result : analysis.history(trial.id)) {
      points.push_back({result.get<int>("timestamp"), result.step(), result.get<float>("loss")});
    }
    EXPECT_EQ(board["runs"].at(trial.dir_name).at("scalars").at("ray/tune/loss"), points);
    EXPECT_EQ(board.at("hparams").at("rows").at(trial.dir_name).at("hparams"),
              json({{"x", trial.config.get<double>("x")}}));
  }
}

TEST_F(TrialFiles, ParamsAreSortedAndIndentedByTwo) {
  walk_.space = {{"x", 0.5}, {"net/width", 8}};
  EXPECT_EQ(text_of(run(walk_).dir(0) / "params.json"),
            "{\n  \"net\": {\n    \"width\": 8\n  },\n  \"x\": 0.5\n}\n");
}

TEST_F(TrialFiles, ErrorsAreNumberedAndDated) {
  const Analysis analysis = run_with_retries();
  EXPECT_THAT(text_of(analysis.dir(0) / "error.txt"),
              MatchesRegex("Failure # 1 \\(occurred at " + date + "\\)\n[^\n]*bad luck 1\n\n" +
                           "Failure # 2 \\(occurred at " + date + "\\)\n[^\n]*bad luck 2\n\n"));
  EXPECT_FALSE(fs::exists(analysis.dir(1) / "error.txt"));
}

TEST_F(TrialFiles, AResumeRepairsThemToTheByte) {
  const Analysis analysis = run_with_retries();
  const fs::path dir = analysis.dir(0);
  const auto whole = contents_under(dir);
  const std::vector<std::function<std::optional<std::string>(std::string)>> harms{
      [](const std::string& /*text*/) { return std::nullopt; },
      [](const std::string& text) { return text.substr(0, text.size() - 7); },
      [](const std::string& text) { return text + text; },
      [](std::string text) { return text.replace(text.size() / 2, 1, "~"); },
  };
  for (const auto& harm : harms) {
    int harmed = 0;
    for (const auto& [name, text] : whole) {
      if (!name.starts_with("checkpoint_")) {
        fs::remove(dir / name);
        if (const std::optional<std::string> left = harm(text)) {
          scratch_.write(dir / name, *left);
        }
        ++harmed;
      }
    }
    ASSERT_EQ(harmed, 5);
    run(walk_);
    EXPECT_EQ(contents_under(dir), whole);
  }
}

TEST_F(TrialFiles, AResumeWritesOnlyWhatDiffers) {
  const Analysis analysis = run(walk_);
  const auto whole = contents_under(analysis.dir(1));
  fs::remove_all(analysis.dir(1));
  scratch_.write(analysis.dir(0) / "error.txt", "the trial's own");
  const auto long_ago = fs::last_write_time(analysis.dir(0)) - std::chrono::hours(1);
  fs::last_write_time(analysis.dir(0) / "result.json", long_ago);
  run(walk_);
  EXPECT_EQ(contents_under(analysis.dir(1)), whole);
  EXPECT_EQ(text_of(analysis.dir(0) / "error.txt"), "the trial's own");
  EXPECT_EQ(fs::last_write_time(analysis.dir(0) / "result.json"), long_ago);
}

TEST_F(TrialFiles, LongOnesAreRepairedToo) {
  walk_.num_samples = 1;
  walk_.trainable = [](Trial& trial) {
    while (trial.report({{"text", std::string(250'000, 't')}})) {
    }
  };
  const fs::path dir = run(walk_).dir(0);
  const auto whole = contents_under(dir);
  fs::resize_file(dir / "result.json", 1'200'000);
  fs::remove(dir / "progress.csv");
  run(walk_);
  EXPECT_TRUE(contents_under(dir) == whole);
}

TEST_F(TrialFiles, HaveEveryColumnAtTheEndThoughEachStepBroughtOne) {
  constexpr int steps = 60;
  walk_.num_samples = 1;
  walk_.stop = {};
  walk_.trainable = [](Trial& trial) {
    for (int step = 1; step <= steps; ++step) {
      trial.report({{"loss", 1}, {"key" + std::to_string(step), step}});
      // Each step is written before the next, so that the rewrites run out.
      while (std::ranges::count(text_of(trial.dir() / "progress.csv"), '\n') <= step) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    }
    EXPECT_THAT(text_of(trial.dir() / "progress.csv"),
                testing::AllOf(testing::HasSubstr("key40"), Not(testing::HasSubstr("key55"))));
  };
  const fs::path dir = run(walk_).dir(0);
  const auto written = contents_under(dir);
  EXPECT_THAT(written.at("progress.csv"),
              testing::AllOf(testing::HasSubstr(",key60\r\n"), testing::EndsWith(",,60\r\n")));
  fs::remove(dir / "progress.csv");
  run(walk_);
  EXPECT_TRUE(contents_under(dir) == written);
}

TEST_F(TrialFiles, DeletedDuringTheRunComeBackWhole) {
  walk_.num_samples = 1;
  const QuickDir calm;
  Experiment undisturbed = walk_;
  undisturbed.storage.local_dir = calm.path();
  walk_.trainable = walker([](Trial& trial, std::int64_t step) {
    if (step == 3) {
      while (std::ranges::count(text_of(trial.dir() / "progress.csv"), '\n') < 3) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      fs::remove(trial.dir() / "progress.csv");
    }
  });
  EXPECT_EQ(outcome_of(run(walk_).dir()), outcome_of(run(undisturbed).dir()));
}

TEST_F(TrialFiles, LeaveTheirNamesToATrialThatWritesItsOwn) {
  walk_.num_samples = 1;
  walk_.trainable = walker([](Trial& trial, std::int64_t step) {
    if (step == 3) {
      // Once rung has nothing more to write to them.
      EXPECT_TRUE(comes_true(
          [&] { return std::ranges::count(text_of(trial.dir() / "progress.csv"), '\n') == 3; }));
      std::ofstream(trial.dir() / "progress.csv") << "its,own\n";
      std::ofstream(trial.dir() / "result.json") << "{}";
    }
  });
  walk_.checkpoints.automatic = false;
  for (const char* when : {"run", "resumed"}) {
    const fs::path dir = run(walk_).dir(0);
    EXPECT_EQ(text_of(dir / "progress.csv"), "its,own\n") << when;
    EXPECT_EQ(text_of(dir / "result.json"), "{}") << when;
    EXPECT_EQ(std::ranges::count(text_of(dir / "rung_progress.csv"), '\n'), 7) << when;
    EXPECT_EQ(std::ranges::count(text_of(dir / "rung_result.json"), '\n'), 6) << when;
  }
}

TEST_F(TrialFiles, LeaveTheirNamesAlsoToATrialThatNeverReports) {
  walk_.trainable = [](Trial& trial) { std::ofstream(trial.dir() / "progress.csv") << "own"; };
  for (const char* when : {"run", "resumed"}) {
    EXPECT_EQ(text_of(run(walk_).dir(0) / "progress.csv"), "own") << when;
  }
}

TEST_F(TrialFiles, EachOptionGivesItsOwnAndAResumeAddsTheRest) {
  walk_.num_samples = 1;
  walk_.trainable = [](Trial& trial) {
    trial.report({{"loss", 1}});
    throw std::runtime_error("bad luck");
  };
  const auto names_with = [&](const std::string& name, const LogOptions& logs) {
    walk_.name = name;
    walk_.storage.logs = logs;
    return names_in(run(walk_).dir(0));
  };
  EXPECT_THAT(names_with("a", {true, false, false, false}),
              ElementsAre("params.json", "result.json"));
  EXPECT_THAT(names_with("b", {false, true, false, false}), ElementsAre("progress.csv"));
  EXPECT_THAT(names_with("c", {false, false, true, false}), ElementsAre("events"));
  EXPECT_THAT(names_with("d", {false, false, false, true}), ElementsAre("error.txt"));
  EXPECT_THAT(names_with("e", LogOptions::none()), ElementsAre());
  EXPECT_THAT(names_in(scratch_.path() / "e"), ElementsAre("rung.db", "rung.lock"));
  EXPECT_THAT(names_with("e", {}),
              ElementsAre("error.txt", "events", "params.json", "progress.csv", "result.json"));
}

class StepLogger final : public Callback {
 public:
  void on_trial_start(RunContext& run, const TrialInfo& trial) override {
    log(run, trial) << (run.is_resumed() ? "resumed " : "started ");
  }
  void on_result(RunContext& run, const TrialInfo& trial, const Result& result) override {
    EXPECT_GE(Analysis::open(run.dir()).trial(trial.id).last_result.step(), result.step());
    log(run, trial) << result.step() << ' ';
  }
  void on_trial_end(RunContext& run, const TrialInfo& trial) override {
    log(run, trial) << to_string(trial.status);
  }

 private:
  static std::ofstream log(RunContext& run, const TrialInfo& trial) {
    return {run.dir(trial) / "steps.log", std::ios::app};
  }
};

TEST_F(TrialFiles, AUsersLoggerHearsEachStoredStepAcrossAResume) {
  walk_.num_samples = 2;
  walk_.storage.logs = LogOptions::none();
  walk_.callbacks = {std::make_shared<StepLogger>()};
  cancel_walk_at(walk_, 1, 2);
  const Analysis analysis = run(walk_);
  EXPECT_EQ(text_of(analysis.dir(0) / "steps.log"), "started 1 2 3 4 5 6 TERMINATED");
  EXPECT_EQ(text_of(analysis.dir(1) / "steps.log"), "started 1 2 resumed 3 4 5 6 TERMINATED");
}

class DirectoryNames : public TrialFiles {
 protected:
  /// Checks that each trial has a directory of its own, right inside the experiment's.
  std::vector<std::string> names_of_run() {
    walk_.trainable = AnyTrainable([](const Config& /*config*/) { return 1; }).named("Net");
    walk_.stop = {};
    const Analysis analysis = run(walk_);
    std::vector<std::string> names;
    for (const TrialInfo& trial : analysis.trials()) {
      names.push_back(trial.dir_name);
      EXPECT_EQ(analysis.dir(trial.id).parent_path(), analysis.dir());
      EXPECT_EQ(json::parse(text_of(analysis.dir(trial.id) / "result.json")).at("trial_id"),
                trial.label);
      EXPECT_NO_THROW(json(trial.dir_name).dump()) << "it is not UTF-8";
    }
    EXPECT_EQ(std::distance(fs::directory_iterator(analysis.dir()), {}), names.size() + 2);
    return names;
  }
};

TEST_F(DirectoryNames, AreRays) {
  walk_.num_samples = 1;
  walk_.space = {{"env", "ALE/Pong-v5"},
                 {"opt/lr", grid({1e-5})},
                 {"data set", grid({"../a b/(c)"})},
                 {"bias", grid({true})},
                 {"sizes", grid({Value::list({64, -1})})},
                 {"zero", grid({nullptr})}};
  EXPECT_THAT(names_of_run(),
              ElementsAre(MatchesRegex("Net_ALE_Pong-v5_[0-9a-f]{5}_00000_0_bias=True,"
                                       "data_set=a_b_c,lr=0\\.0000,sizes=64_-1,zero=None_" +
                                       date)));
}

TEST_F(DirectoryNames, StayShortAndDistinctWhateverTheValues) {
  std::string wide;
  while (wide.size() < 600) {
    wide += "損";
  }
  walk_.num_samples = 1;
  walk_.space = {
      {"env", wide},
      {"v", grid({std::string(5000, 'v'), std::string(5001, 'v'), wide, "\xFF\n", 1e300})}};
  EXPECT_THAT(names_of_run(), testing::Each(testing::SizeIs(testing::Le(150))));
}

TEST_F(DirectoryNames, FromACreatorAreMadeSafe) {
  const std::vector<std::string> wishes{"../up",     "..",   "/root",    "rung.db",
                                        "RUNG.lock", "a\nb", "損失\xFF", std::string(999, 'x'),
                                        ""};
  walk_.num_samples = std::ssize(wishes);
  walk_.storage.trial_dirname_creator = [&](const TrialInfo& trial) {
    return wishes.at(static_cast<std::size_t>(trial.id));
  };
  EXPECT_THAT(names_of_run(),
              ElementsAre("_.._up", "_..", "_root", "_rung.db", "_RUNG.lock", "a_b", "損失\uFFFD",
                          std::string(200, 'x'), testing::StartsWith("Net_")));
}

TEST_F(DirectoryNames, ThatClashGetTheTrialsIdAlsoAfterAResume) {
  walk_.storage.trial_dirname_creator = [](const TrialInfo& trial) {
    return trial.id == 1 ? "SAME" : "same";
  };
  walk_.num_samples = 2;
  names_of_run();
  walk_.num_samples = 3;
  EXPECT_THAT(names_of_run(), ElementsAre("same", MatchesRegex("SAME_[0-9a-f]{5}_00001"),
                                          MatchesRegex("same_[0-9a-f]{5}_00002")));
}

TEST_F(DirectoryNames, DifferWhenALongTrialNameLeavesNoRoomForTheId) {
  walk_.storage.trial_name_creator = [](const TrialInfo& /*trial*/) {
    return "a/" + std::string(300, 'n');
  };
  EXPECT_THAT(names_of_run(), testing::Each(testing::StartsWith("a_nnn")));
}

}  // namespace
}  // namespace rung::test
