#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"

namespace rung::test {
namespace {

class SimulateCommand : public RunRig {
 protected:
  Captured simulate(Words words) const {
    words.insert(words.begin(), "simulate");
    return run_rung(words, {.dir = dir_.path()});
  }

  Captured on_example(const Words& flags) const {
    const std::string table = RUNG_TEST_SOURCE_DIR "/../examples/simulate/pendulum_ppo.csv";
    Words words{table, "--metric", "reward", "--mode", "max", "--repeats", "2"};
    words.insert(words.end(), flags.begin(), flags.end());
    return simulate(words);
  }
};

TEST_F(SimulateCommand, PrintsOneObjectForEachScheduler) {
  const Captured ran = on_example({"--scheduler", "FIFO", "--scheduler", "asha",
                                   "--scheduler-config", "{max_t: 9}", "--workers", "4", "--json"});
  ASSERT_TRUE(ended(ran, 0));
  ASSERT_EQ(ran.lines().size(), 2);
  const Config fifo(value_from(ran.lines()[0]));
  const Config halving(value_from(ran.lines()[1]));
  EXPECT_EQ(fifo.get<double>("cost"), 81 * 9);
  EXPECT_GT(fifo.get<double>("best"), -200);
  EXPECT_LT(halving.get<double>("cost"), 81 * 9 / 2);
  EXPECT_LE(halving.get<double>("cost_interval/0"), halving.get<double>("cost"));
}

TEST_F(SimulateCommand, ComparesTheBuiltInOnesInATableAndAPlot) {
  const Captured ran = on_example({"--plot", "curves.svg", "--num-samples", "27"});
  ASSERT_TRUE(ended(ran, 0));
  EXPECT_THAT(ran.out, testing::ContainsRegex("\nFIFO .* 243 +0% +100%"));
  for (const char* name : {"MedianStopping", "AsyncHyperBand", "PromotingHyperBand", "HyperBand"}) {
    EXPECT_THAT(ran.out, testing::HasSubstr('\n' + std::string(name)));
    EXPECT_THAT(text_of(dir_.path() / "curves.svg"),
                testing::HasSubstr('>' + std::string(name) + '<'));
  }
}

TEST_F(SimulateCommand, ReplaysAnExperimentOrItsCsv) {
  ASSERT_TRUE(ended(run_file("run: Counter\nmetric: loss\nmode: min\nstop: {training_iteration: "
                             "4}\nconfig: {x: {grid_search: [4, 8, 2]}}"),
                    0));
  dir_.write("results.csv",
             run_rung({"results", "rung_results/default", "--csv"}, {.dir = dir_.path()}).out);
  for (Words words : {Words{"rung_results/default"}, Words{"results.csv", "--metric", "loss",
                                                           "--mode", "min", "--order", "given"}}) {
    words.insert(words.end(), {"--scheduler", "AsyncHyperBand", "--json"});
    const Config report(value_from(simulate(words).out));
    EXPECT_EQ(report.get<double>("cost"), 4 + 1 + 4);
    EXPECT_EQ(report.get<double>("best"), 0.5);
    EXPECT_EQ(report.get<double>("kept_best"), 1);
  }
}

TEST_F(SimulateCommand, ComparesEachSearcherWithEachSchedulerOnTasks) {
  dir_.write("runs.csv",
             "config_id,lr,epoch,loss\n0,1,1,5\n0,1,2,4\n1,2,1,3\n1,2,2,1\n2,4,1,9\n2,4,2,8\n");
  const std::string task =
      "table: runs.csv\nmetric: loss\nmode: min\nconfig: {lr: {choice: [1, 2, 4]}}\n";
  dir_.write("all.yaml", task);
  dir_.write("some.yaml", task + "forbid: lr == 2");
  const Captured ran = simulate({"all.yaml", "some.yaml", "--searcher", "random", "--searcher",
                                 "auto", "--scheduler", "FIFO", "--scheduler", "auto", "--steps",
                                 "6", "--json", "--plot", "regret.svg"});
  ASSERT_TRUE(ended(ran, 0));
  ASSERT_EQ(ran.lines().size(), 4);
  const Config learner(value_from(ran.lines()[2]));
  EXPECT_EQ(learner.get<std::string>("method"), "auto, FIFO");
  EXPECT_EQ(learner.get<std::string>("tasks/1/task"), "some");
  EXPECT_EQ(learner.get<double>("regret"), 0);
  EXPECT_LT(learner.get<double>("ratio"), 1);
  EXPECT_THAT(text_of(dir_.path() / "regret.svg"), testing::HasSubstr(">auto, auto<"));
  EXPECT_THAT(simulate({"all.yaml", "--repeats", "2"}).out,
              testing::HasSubstr("\nmean after 40 steps"));

  EXPECT_TRUE(ended(simulate({"all.yaml", "runs.csv"}), 2, "'runs.csv' is no YAML or JSON file"));
  EXPECT_TRUE(ended(simulate({"all.yaml", "--metric", "loss"}), 2, "--metric is not for tasks"));
  EXPECT_TRUE(ended(simulate({"runs.csv", "--searcher", "tpe"}), 2, "--searcher needs a task"));
  dir_.write("bad.yaml", task + "tabel: other.csv");
  EXPECT_TRUE(ended(simulate({"bad.yaml"}), 2, "bad.yaml:5: "));
}

TEST_F(SimulateCommand, RefusesBadInput) {
  EXPECT_TRUE(ended(simulate({"absent.csv", "--metric", "a", "--mode", "min"}), 2,
                    "absent.csv: cannot be read"));
  EXPECT_TRUE(ended(simulate({"absent.csv"}), 2, "--metric loss --mode min"));
  EXPECT_TRUE(ended(on_example({"--workers", "0"}), 2, "--workers"));
  EXPECT_TRUE(ended(on_example({"--failure-probability", "5"}), 2, "a chance from 0 to 1"));
  EXPECT_TRUE(ended(on_example({"--scheduler", "Hyperbnd"}), 2, "did you mean 'HyperBand'"));
  EXPECT_TRUE(ended(on_example({"--scheduler-config", "{max_t: 3}"}), 2, "needs a --scheduler"));
  EXPECT_TRUE(ended(on_example({"--plot", "curves.csv"}), 2, ".svg"));
  EXPECT_TRUE(ended(on_example({"--scheduler", "FIFO", "--plot", "absent/a.svg"}), 1,
                    "cannot write the plot"));
}

#ifndef __SANITIZE_ADDRESS__
TEST_F(SimulateCommand, NeedsAtMostEightTimesItsTable) {
  // Configs, seeds, steps, and further columns of one digit. The long curves tie, so none stops.
  for (const auto& [configs, seeds, steps, width] :
       {std::tuple(400, 1, 200, 0), std::tuple(100, 1, 9, 500), std::tuple(200, 200, 2, 0)}) {
    std::string text = "config_id,seed,epoch,loss";
    for (int column = 0; column < width; ++column) {
      text += ",c" + std::to_string(column);
    }
    for (int row = 0; row < configs * seeds * steps; ++row) {
      const std::string value = ',' + std::to_string(row * 7 % 10);
      text += '\n' + std::to_string(row / steps / seeds) + ',' +
              std::to_string(row / steps % seeds) + ',' + std::to_string(row % steps) + value +
              ".125";
      for (int column = 0; column < width; ++column) {
        text += value;
      }
    }
    dir_.write("curves.csv", text);
    // The program takes less than 6 MB before it has read anything.
    const std::string script =
        "ulimit -d " + std::to_string(6000 + (8 * text.size() / 1024)) +
        R"( && "$0" simulate curves.csv --metric loss --mode min --repeats 1)";
    EXPECT_TRUE(
        ended(CapturedProcess({"sh", "-c", script, rung_program}, {.dir = dir_.path()}).wait(), 0))
        << configs << " configs of " << seeds << " seeds";
  }
}
#endif

}  // namespace
}  // namespace rung::test
