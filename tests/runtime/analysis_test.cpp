#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <map>
#include <sstream>

#include "runtime/rig.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using test::ScratchDir;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// A trial whose curve is empty fails.
Analysis analyse(const std::vector<Value::List>& rows,
                 const Objective& objective = minimize("loss")) {
  return run({.trainable = curves(rows),
              .objective = objective,
              .num_samples = std::ssize(rows),
              .checkpoints = {.every_iterations = 1}});
}

/// The columns of a table whose cells hold no comma or line break.
std::map<std::string, std::vector<std::string>> columns_of(const std::string& csv) {
  std::map<std::string, std::vector<std::string>> columns;
  std::vector<std::string> names;
  std::istringstream lines(csv);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_EQ(std::exchange(line.back(), ','), '\r');
    std::vector<std::string> cells;
    std::istringstream row(line);
    for (std::string cell; std::getline(row, cell, ',');) {
      cells.push_back(cell);
    }
    if (names.empty()) {
      names = cells;
      continue;
    }
    EXPECT_EQ(cells.size(), names.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      columns[names.at(i)].push_back(cells[i]);
    }
  }
  return columns;
}

TEST(Analysis, ATemporaryOneLeavesNoDanglingReference) {
  const TrialInfo& best = analyse({{2}, {1}}).best();
  std::vector<double> losses;
  for (const TrialInfo& trial : analyse({{4}, {3}}).trials()) {
    losses.push_back(trial.last_result.get<double>("loss"));
  }
  EXPECT_EQ(best.last_result.number("loss"), 1);
  EXPECT_THAT(losses, ElementsAre(4, 3));
}

TEST(Ranking, GoesByTheLastValueAndPutsTheEarliestFirst) {
  const double infinite = std::numeric_limits<double>::infinity();
  const Analysis analysis =
      analyse({{std::nan("")}, {0, 3}, {2}, {9, 9, 2}, {0, nullptr}, {"text"}, {infinite}});
  EXPECT_THAT(analysis.ranking(), ElementsAre(4, 2, 3, 1));
  EXPECT_THAT(analysis.ranking(maximize("loss")), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(analysis.best().id, 4);
  EXPECT_EQ(analysis.best(maximize("training_iteration")).id, 3);
}

TEST(Ranking, LeavesOutATrialThatFailedAfterAGoodResult) {
  const auto first_fails = [](Trial& trial) {
    trial.report({{"loss", trial.id()}});
    if (trial.id() == 0) {
      throw Oops();
    }
  };
  const RunHandle handle =
      start({.trainable = first_fails, .objective = minimize("loss"), .num_samples = 2});
  EXPECT_THAT(handle.wait().ranking(), ElementsAre(1));
  EXPECT_EQ(handle.progress().best.value().id, 1);
}

TEST(Ranking, SaysWhyThereIsNoBest) {
  const auto best_of = [](const Analysis& analysis) { return [=] { analysis.best(); }; };
  const auto says = [](const char* words) { return ThrowsMessage<rung::Error>(HasSubstr(words)); };
  EXPECT_THAT(best_of(analyse({{}, {}})), says("every trial failed, the first with: std::out_of"));
  EXPECT_THAT(best_of(analyse({{std::nan("")}, {}})), says("'loss' ended as NaN"));
  EXPECT_THAT(best_of(analyse({{1}}, minimize("los"))), says("did you mean 'loss'"));
  EXPECT_THAT(best_of(run({.trainable = [](const Config&) {}, .objective = minimize("loss")})),
              says("no trial has reported"));
  EXPECT_THAT(best_of(Study({.objective = minimize("loss")}).snapshot()), says("has no trials"));
  const Analysis aimless = analyse({{1}}, {});
  EXPECT_REFUSED("has no objective", aimless.best());
  EXPECT_REFUSED("has no objective", aimless.best_checkpoint());
  EXPECT_EQ(aimless.best(minimize("loss")).id, 0);
}

TEST(BestCheckpoint, IsOfTheBestTrialAndNeedNotBeItsLast) {
  const Analysis analysis = analyse({{5, 1, 1, 9}, {std::nan(""), 4, 3}, {std::nan(""), nullptr}});
  EXPECT_EQ(analysis.best().id, 1);
  EXPECT_EQ(analysis.best_checkpoint().value().id, (CheckpointId{1, 2}));
  EXPECT_EQ(analysis.best_checkpoint(0).value().id, (CheckpointId{0, 2}));
  EXPECT_EQ(count_in(analysis.best_checkpoint().value().path), 3);
  EXPECT_EQ(analysis.best_checkpoint(1).value().id, (CheckpointId{1, 2}));
  EXPECT_EQ(analysis.best_checkpoint(1, maximize("loss")).value().id, (CheckpointId{1, 1}));
  EXPECT_FALSE(analysis.best_checkpoint(2));
}

TEST(AnalysisOfARun, RefusesAnUnknownTrial) {
  const Analysis analysis = analyse({{1}});
  EXPECT_REFUSED("there is no trial 1", analysis.trial(1));
  EXPECT_REFUSED("there is no trial -1", analysis.history(-1));
  EXPECT_REFUSED("there is no trial 1", analysis.dir(1));
  EXPECT_REFUSED("there is no trial 1", analysis.best_checkpoint(1));
}

TEST(AnalysisOfARun, IsTheSameWhenOpenedFromTheDisk) {
  const ScratchDir scratch;
  const Analysis returned = run({.name = "stored",
                                 .trainable = curves({{2, std::nan(""), 1}, {}}),
                                 .space = {{"x", uniform(0, 1)}},
                                 .objective = maximize("loss"),
                                 .num_samples = 2,
                                 .checkpoints = {.every_iterations = 1, .keep = 1},
                                 .storage = {.local_dir = scratch.path()}});
  const auto describe = [](const Analysis& analysis) {
    std::ostringstream out;
    out << analysis.name() << analysis.dir() << to_string(analysis.end_reason().value())
        << analysis.warnings().at(0) << analysis.best_checkpoint().value().path;
    analysis.write_trials_csv(out);
    analysis.write_results_csv(out);
    return out.str();
  };
  const Analysis opened = Analysis::open(scratch.path() / "stored");
  EXPECT_EQ(describe(opened), describe(returned));
  EXPECT_EQ(opened.objective(), maximize("loss"));
  EXPECT_THAT(column(opened.history(0), "loss"), ElementsAre(2, std::nan(""), 1));
  EXPECT_THROW(Analysis::open(scratch.path()), InputError);
}

TEST(AnalysisCsv, HasARowForEachTrial) {
  const auto second_fails = [](Trial& trial) {
    return trial.id() == 1 ? throw rung::Error("=bad") : Result{{"eval", {{"loss", 0.5}}}};
  };
  const Analysis analysis =
      run({.trainable = second_fails, .space = {{"net/act", grid({"relu", "=1+1"})}}});
  std::ostringstream out;
  analysis.write_trials_csv(out);
  auto columns = columns_of(out.str());
  EXPECT_THAT(columns["trial_id"], ElementsAre(analysis.trial(0).label, analysis.trial(1).label));
  EXPECT_THAT(columns["trial/status"], ElementsAre("TERMINATED", "ERROR"));
  EXPECT_THAT(columns["trial/stop_reason"], ElementsAre("completed", "failed"));
  EXPECT_THAT(columns["trial/error"], ElementsAre("", "'=bad"));
  EXPECT_THAT(columns["config/net/act"], ElementsAre("relu", "'=1+1"));
  EXPECT_THAT(columns["eval/loss"], ElementsAre("0.5", ""));
}

TEST(AnalysisCsv, HasARowForEachResultAndKeepsALateColumn) {
  std::ostringstream out;
  analyse({{nullptr, nullptr}, {}, {nullptr, 7}}).write_results_csv(out);
  auto columns = columns_of(out.str());
  EXPECT_THAT(columns["training_iteration"], ElementsAre("1", "2", "1", "2"));
  EXPECT_THAT(columns["loss"], ElementsAre("", "", "", "7"));
}

TEST(AnalysisCsv, ReportsABrokenStream) {
  std::ofstream unopened;
  EXPECT_THROW(analyse({{1}}).write_trials_csv(unopened), StorageError);
}

}  // namespace
}  // namespace rung::rig
