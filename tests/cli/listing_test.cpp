#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "cli/listed_experiment.hpp"

namespace rung::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Listing = ListedExperiment;
using ListingWords = std::vector<std::string>;

json json_of(const Captured& captured) {
  EXPECT_EQ(captured.status, 0) << captured;
  return json::parse(captured.out);
}

/// The rows of a CSV, with spaces between them.
std::string rows_of(const Captured& captured) {
  EXPECT_EQ(captured.status, 0) << captured;
  std::string rows = captured.out.substr(captured.out.find('\n') + 1);
  std::erase(rows, '\r');
  std::ranges::replace(rows, '\n', ' ');
  return rows;
}

TEST_F(Listing, LsGivesEachTrialAsAnObject) {
  const Analysis analysis = store();
  json trials = json_of(rung({"ls", "--json"}));
  ASSERT_EQ(trials.size(), 5);
  json& saved = trials[2];
  EXPECT_EQ(saved["last_result"]["trial_id"], saved["trial_id"]);
  EXPECT_EQ(saved["last_result"]["eval"]["hits"], 20);
  EXPECT_EQ(saved["last_result"]["training_iteration"], 2);
  EXPECT_EQ(saved["outcome"]["early"], true);
  EXPECT_EQ(saved["outcome"]["loss"], 0.25);
  saved.erase("outcome");
  saved.erase("last_result");
  const std::string dir = scratch_.path() / "results/mlp" / analysis.trial(2).dir_name;
  EXPECT_EQ(saved, json::parse(R"({"trial_id": ")" + analysis.trial(2).label + R"(",
    "status": "TERMINATED", "stop_reason": "completed", "num_failures": 0, "error": null,
    "config": {"data": "digits", "net": {"width": 32}}, "dir": ")" +
                               dir + R"(",
    "checkpoints": [{"iteration": 2, "path": ")" +
                               dir + R"(/checkpoint_000000"}]})"));
  EXPECT_EQ(trials[1]["last_result"]["loss"], "NaN");
  EXPECT_EQ(trials[3]["status"], "ERROR");
  EXPECT_EQ(trials[3]["num_failures"], 1);
  EXPECT_THAT(trials[3]["error"].get<std::string>(), HasSubstr("out of luck"));
  EXPECT_EQ(rung({"ls", "--json", "--status", "paused"}).out, "[]\n");
}

TEST_F(Listing, BestSkipsErrorsAndNaNAndTakesTheEarliestOfEquals) {
  store();
  const json trials = json_of(rung({"ls", "--json"}));
  EXPECT_EQ(json_of(rung({"best", "--json"})), trials[2]);
  EXPECT_EQ(json_of(rung({"best", "--json", "--metric", "loss"})), trials[2]);
  EXPECT_EQ(json_of(rung({"best", "--json", "--mode", "max"})), trials[0]);
  EXPECT_EQ(json_of(rung({"best", "--json", "--metric=eval/hits", "--mode=max"})), trials[4]);
  EXPECT_EQ(rung({"best", "--json", "--columns", "net/width,loss"}).out,
            "{\"net/width\": 32, \"loss\": 0.25}\n");
  EXPECT_EQ(rung({"best", "--csv"}).lines().size(), 2);
}

TEST_F(Listing, ResultsAreJsonLinesByDefault) {
  const Analysis analysis = store();
  const std::vector<std::string> lines = rung({"results"}).lines();
  ASSERT_EQ(lines.size(), 10);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    json result = json::parse(lines[i]);
    EXPECT_EQ(result["trial_id"], analysis.trials()[i / 2].label);
    EXPECT_EQ(result["training_iteration"], i % 2 + 1);
  }
  EXPECT_EQ(json::parse(lines[5])["eval"]["hits"], 20);
  EXPECT_EQ(rung({"results", "--json"}).lines(), lines);
}

TEST_F(Listing, NonFiniteNumbersAreStringsEverywhere) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  experiment_.space = {{"clip", infinity}};
  experiment_.trainable = [](Trial& trial) {
    trial.report({{"loss", -infinity}, {"all", std::vector{infinity, std::nan("")}}});
  };
  store();
  EXPECT_EQ(json_of(rung({"ls", "--json"}))[0]["config"]["clip"], "Infinity");
  EXPECT_THAT(rung({"results"}).out,
              StartsWith(R"({"loss": "-Infinity", "all": ["Infinity", "NaN"], )"));
  EXPECT_EQ(rung({"results", "--columns", "clip"}).out, "{\"clip\": \"Infinity\"}\n");
  EXPECT_EQ(rows_of(rung({"ls", "--csv", "--columns", "loss,clip"})), "-Infinity,Infinity ");
}

TEST_F(Listing, RowsAreSortedAndPicked) {
  const Analysis analysis = store();
  const std::vector<std::pair<ListingWords, std::string>> cases = {
      {{"ls"}, "8 16 32 64 128 "},
      {{"ls", "--sort", "loss"}, "64 32 128 8 16 "},
      {{"ls", "--sort", "loss", "--desc"}, "8 32 128 64 16 "},
      {{"ls", "--sort", "loss,config/net/width", "--desc"}, "8 128 32 64 16 "},
      {{"ls", "--sort", "status", "--sort", "loss", "--limit", "2"}, "64 32 "},
      {{"ls", "--sort", "checkpoint", "--desc", "--limit", "1"}, "32 "},
      {{"ls", "--limit", "0"}, ""},
      {{"ls", "--status", "error,RUNNING"}, "64 "},
      {{"ls", "--trial", "4," + analysis.trial(1).label}, "16 128 "},
      {{"results", "--limit", "3"}, "8 8 16 "},
      {{"results", "--trial", analysis.trial(2).name}, "32 32 "},
      {{"results", "--sort", "loss", "--limit", "3"}, "64 32 128 "},
      {{"results", "--sort", "eval/hits", "--desc", "--limit", "6"}, "128 64 32 16 8 8 "},
  };
  for (auto [words, widths] : cases) {
    words.insert(words.end(), {"--csv", "--columns", "net/width"});
    EXPECT_EQ(rows_of(rung(words)), widths) << testing::PrintToString(words);
  }
}

TEST_F(Listing, CsvHasAColumnForEveryField) {
  store();
  const std::vector<std::string> trials = rung({"ls", "--csv"}).lines();
  ASSERT_EQ(trials.size(), 6);
  EXPECT_THAT(
      trials[0],
      StartsWith("trial_id,trial/name,trial/status,trial/stop_reason,"
                 "trial/num_failures,trial/error,trial/repeat_of,trial/dir,trial/checkpoint,"
                 "config/data,config/net/width,loss,eval/hits,"));
  EXPECT_THAT(trials[2], HasSubstr(",digits,16,NaN,10,"));
  const std::vector<std::string> results = rung({"results", "--csv"}).lines();
  ASSERT_EQ(results.size(), 11);
  EXPECT_THAT(results[0], StartsWith("trial_id,loss,early,"));
  EXPECT_THAT(results[0], testing::EndsWith(",eval/hits\r"));
  EXPECT_EQ(rows_of(rung({"results", "--csv", "--columns", "early", "--limit", "2"})),
            "True \"\" ");
}

TEST_F(Listing, AResultsFieldComesBeforeATrialsFactOrAParameter) {
  experiment_.space = {{"error", 1}};
  experiment_.objective = minimize("error");
  experiment_.trainable = [](const Config&) { return 2.5; };
  store();
  EXPECT_EQ(rows_of(rung({"ls", "--csv", "--columns", "error,config/error,trial/error"})),
            "2.5,1, ");
}

TEST_F(Listing, AllWorkDuringARunAndAfterItsDriverHasLeft) {
  std::atomic<bool> may_report = false;
  experiment_.execution.executor = Executor::Threads;
  experiment_.execution.max_concurrent = 1;
  experiment_.trainable = [&](Trial& trial) {
    EXPECT_TRUE(comes_true([&] { return may_report.load(); }));
    trial.report({{"loss", 3}, {"hits", 1}});
    EXPECT_TRUE(comes_true([&] { return trial.stop_token().stop_requested(); }));
  };
  RunHandle handle = start(experiment_);
  json first;
  EXPECT_TRUE(comes_true([&] {
    first = json_of(rung({"ls", "--json", "--sort", "hits"}))[0];
    return first["status"] == "RUNNING";
  }));
  EXPECT_EQ(first["last_result"], json::object());
  EXPECT_TRUE(first.at("stop_reason").is_null());
  EXPECT_EQ(rung({"best"}).status, 1);
  may_report = true;
  EXPECT_TRUE(comes_true([&] { return rung({"results"}).lines().size() == 1; }));
  EXPECT_EQ(json_of(rung({"best", "--json"}))["last_result"]["loss"], 3);
  handle.cancel();
  handle.wait();
  EXPECT_EQ(json_of(rung({"ls", "--json"}))[0]["status"], "PENDING");
}

TEST_F(Listing, MistakesAreNamed) {
  store();
  struct Mistake {
    ListingWords words;
    int status;
    std::string message;
  };
  const std::vector<Mistake> mistakes = {
      {{"ls", "--sort", "los"}, 2, "--sort names 'los', which no row has; did you mean 'loss'?"},
      {{"ls", "--columns", "width"}, 2, "did you mean 'net/width'?"},
      {{"ls", "--columns", "loss,"}, 2, "--columns has an empty item"},
      {{"ls", "--desc"}, 2, "--desc needs --sort"},
      {{"ls", "--limit", "-1"}, 2, "--limit is '-1'"},
      {{"ls", "--json", "--csv"}, 2, "only one of"},
      {{"ls", "--status", "terminate"}, 2, "did you mean 'TERMINATED'?"},
      {{"results", "--trial", "5"}, 2, "there is no trial '5'"},
      {{"best", "--metric", "eval/hits"}, 2, "needs --mode min or --mode max"},
      {{"best", "--mode", "lowest"}, 2, "must be min or max"},
      {{"best", "--metric", "los", "--mode", "min"}, 1, "did you mean 'loss'?"},
  };
  for (const Mistake& mistake : mistakes) {
    const Captured refused = rung(mistake.words);
    EXPECT_EQ(refused.status, mistake.status) << refused;
    EXPECT_THAT(refused.err, testing::AllOf(StartsWith("rung: "), HasSubstr(mistake.message)));
    EXPECT_EQ(refused.out, "");
  }
}

TEST_F(Listing, BestAsksForAMetricIfNoneIsStored) {
  experiment_.objective = Objective();
  store();
  const Captured refused = rung({"best"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("has no objective; say what to rank by, as in --metric"));
  EXPECT_THAT(rung({"lineage"}).err, HasSubstr("no objective, so name a trial with --trial"));
}

TEST_F(Listing, AWrongDirectoryPointsToTheRightOne) {
  const Analysis analysis = store();
  const std::string inside = "it is inside the experiment " + analysis.dir().string() + '\n';
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"results", "it holds the experiments 'mlp'"},
      {"results/mpl/", "No such file or directory; did you mean 'mlp'?"},
      {"no/such", "No such file or directory\n"},
      {analysis.dir(0), inside},
      {"results/mlp/rung.db", inside},
      {"", "DIR is empty"},
  };
  for (const auto& [dir, message] : cases) {
    const Captured refused = run_rung({"ls", dir}, {.dir = scratch_.path()});
    EXPECT_EQ(refused.status, 2) << refused;
    EXPECT_THAT(refused.err, HasSubstr(message));
  }
}

TEST_F(Listing, ADamagedStoreIsAFailure) {
  scratch_.write("results/mlp/rung.db", std::string(4096, 'x'));
  const Captured failed = rung({"ls"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, HasSubstr("rung.db"));
}

TEST_F(Listing, ResultsStreamAndStopQuietlyForAReaderThatLeaves) {
  experiment_.space = {};
  experiment_.storage.logs = LogOptions::none();
  experiment_.trainable = [](Trial& trial) {
    for (int step = 0; step < 3000; ++step) {
      trial.report({{"loss", step}, {"note", std::string(8000, 'x')}});
    }
  };
  store();
  const auto shell = [&](const std::string& script) {
    return CapturedProcess({"sh", "-c", script, rung_program}, {.dir = scratch_.path()}).wait();
  };
  for (const std::string start : {"", "trap '' PIPE; "}) {
    const Captured cut = shell(start + "\"$0\" results results/mlp | head -c 11");
    EXPECT_EQ(cut.out, R"({"loss": 0,)");
    EXPECT_EQ(cut.err, "");
  }
#ifndef __SANITIZE_ADDRESS__
  // The results take 24 MB, and the process may have 12.
  EXPECT_THAT(shell(R"(ulimit -d 12000
                       for flags in --json --csv --table '--sort loss --desc --limit 9'; do
                         "$0" results results/mlp $flags | wc -l
                       done)")
                  .lines(),
              ElementsAre("3000", "3001", "3001", "9"));
#endif
}

}  // namespace
}  // namespace rung::test
