// Searchers, pausing schedulers and what a search is after, from files and flags.

#include <set>

#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"

namespace rung::test {
namespace {

using testing::HasSubstr;

class Searching : public RunRig {
 protected:
  /// Its loss is x over the steps, and its mean reward minus that.
  Captured tune(const Words& flags, const std::string& more = "") const {
    return run_file(
        "run: Counter\nmetric: loss\nmode: min\nmax_concurrent: 1\nstop: {training_iteration: "
        "4}\nconfig: {x: {uniform: [0, 1]}}\n" +
            more,
        flags);
  }

  Captured rung(const Words& words) const { return run_rung(words, {.dir = dir_.path()}); }
};

TEST_F(Searching, EachSearcherLearnsAndAResumeGivesTheSameTrials) {
  for (const std::string name : {"sobol", "tpe", "gp", "cmaes", "auto"}) {
    SCOPED_TRACE(name);
    ASSERT_TRUE(ended(tune({"--searcher", name, "--name", name, "--num-samples", "32"}), 0));
    EXPECT_LT(stored(name).best().config.get<double>("x"), 1.0 / 32);
    for (const char* samples : {"13", "32"}) {
      ASSERT_TRUE(ended(
          tune({"--searcher", name, "--name", name + '2', "--num-samples", samples, "--resume"}),
          0));
    }
    EXPECT_EQ(stored(name + '2').trial(31).config, stored(name).trial(31).config);
  }
}

TEST_F(Searching, TheDefaultsLearnAndStopEarly) {
  ASSERT_TRUE(ended(tune({"--scheduler", "auto", "--executor", "process"}), 0));
  const Analysis analysis = stored();
  EXPECT_EQ(analysis.trials().size(), 100);
  EXPECT_LT(analysis.best().config.get<double>("x"), 0.002);
  EXPECT_EQ(analysis.best().last_result.get<int>("steps"), 4);
  EXPECT_GT(std::ranges::count(analysis.trials(), StopReason::Scheduler, &TrialInfo::stop_reason),
            25);
  EXPECT_TRUE(ended(tune({"--num-samples", "2", "--dry-run"}), 0, "the searcher auto picks"));
}

TEST_F(Searching, HyperOptIsTpeWithTheSchedulersOptions) {
  const std::string space =
      "run: Counter\nstop: {training_iteration: 1}\nnum_samples: -1\nconfig: {x: {randint: [0, "
      "15]}}\n";
  ASSERT_TRUE(ended(run_file(space + "scheduler: HyperOpt\nscheduler_config: {reward_attr: "
                                     "episode_reward_mean, max_concurrent: 1, never_repeat: true}"),
                    0));
  EXPECT_EQ(stored().trials().size(), 15);
  EXPECT_EQ(stored().best().config.get<int>("x"), 0);
  EXPECT_TRUE(
      ended(tune({"--scheduler", "HyperOpt", "--searcher", "gp"}), 2, "means the searcher tpe"));
  EXPECT_TRUE(ended(tune({"--scheduler", "HyperOpt"}, "scheduler_config:\n  gama: 0.2"), 2,
                    "tune.yaml:8: "));
}

TEST_F(Searching, PausingSchedulersWorkInWorkerProcesses) {
  for (const std::string name : {"HyperBand", "PromotingHyperBand"}) {
    ASSERT_TRUE(ended(
        tune({"--scheduler", name, "--scheduler-config", "{max_t: 4, reduction_factor: 2}",
              "--searcher", "tpe", "--name", name, "--num-samples", "10", "--executor", "process"}),
        0));
    std::set<int> lengths;
    for (const TrialInfo& trial : stored(name).trials()) {
      EXPECT_EQ(trial.last_result.get<int>("steps"), trial.last_result.step());
      lengths.insert(trial.last_result.get<int>("steps"));
    }
    EXPECT_THAT(lengths, testing::ElementsAre(1, 2, 4)) << name;
  }
  EXPECT_TRUE(ended(tune({"--scheduler", "HyperBand", "--run", "Forgetful"}), 2, "cannot save"));
}

TEST_F(Searching, PopulationBasedTrainingHasALineage) {
  const std::string population =
      "scheduler: pbt\nnum_samples: 4\nscheduler_config:\n  time_attr: training_iteration\n  "
      "perturbation_interval: 1\n  synch: true\n";
  ASSERT_TRUE(ended(
      tune({},
           population + "  hyperparam_mutations: {x: {uniform: [0, 1]}, net: {width: [8, 16]}}"),
      0));
  const std::vector<TrialInfo> trials = stored().trials();
  const auto heir = std::ranges::find_if(
      trials, [](const TrialInfo& trial) { return trial.restarts.back().donor.has_value(); });
  ASSERT_NE(heir, trials.end());
  const Value line =
      value_from(rung({"lineage", "rung_results/default", "--trial", heir->label, "--json"}).out);
  EXPECT_GT(line.items().size(), 1);
  EXPECT_EQ(*line.items().back().find("config"), heir->config.to_value());
  EXPECT_THAT(heir->config.get<int>("net/width"), testing::AnyOf(8, 16));
  EXPECT_THAT(rung({"lineage", "rung_results/default"}).out,
              testing::ContainsRegex("iterations.*\n.* 1 to "));
  EXPECT_TRUE(ended(tune({}, population + "  hyperparam_mutations: {x: 3}"), 2,
                    "a list of values, or a distribution"));
}

TEST_F(Searching, BestListsTheFrontWithinTheConstraints) {
  const std::string file =
      "run: Counter\nstop: {training_iteration: 1}\nconfig: {x: {grid_search: [3, 1, 2, 9]}}\n";
  ASSERT_TRUE(ended(run_file(file + "objectives: {loss: max, episode_reward_mean: "
                                    "max}\nconstraints: {loss: {min: 2, max: 5}}"),
                    0));
  EXPECT_EQ(value_from(
                rung({"best", "rung_results/default", "--pareto", "--json", "--columns", "x"}).out),
            value_from("[{x: 3}, {x: 2}]"));
  EXPECT_EQ(value_from(rung({"best", "rung_results/default", "--objectives",
                             "{loss: min, steps: min}", "--json", "--columns", "x"})
                           .out),
            value_from("[{x: 2}]"));
  EXPECT_TRUE(ended(rung({"best", "rung_results/default"}), 0, "--pareto"));
  EXPECT_TRUE(ended(rung({"best", "rung_results/default", "--objectives", "{los: min}"}), 1,
                    "did you mean 'loss'"));
  EXPECT_TRUE(ended(run_file(file + "objectives: {loss: low}"), 2, "tune.yaml:4: "));
  EXPECT_TRUE(ended(run_file(file + "constraints: {loss: 3}"), 2, "{max: 10}"));
}

TEST_F(Searching, ConfirmsTheWinner) {
  const Captured ran = tune({"--num-samples", "5", "--confirm", "{top: 2, repeats: 3}"});
  EXPECT_TRUE(ended(ran, 0, "on 3 fresh seeds, 95% interval"));
  EXPECT_EQ(stored().trials().size(), 11);
  const Config best(value_from(rung({"best", "rung_results/default", "--json"}).out));
  EXPECT_EQ(best.at("confirmation/mean"), best.at("last_result/loss"));
  EXPECT_THAT(rung({"best", "rung_results/default"}).out, HasSubstr("Confirmed: mean"));
  EXPECT_EQ(*value_from(rung({"ls", "rung_results/default", "--json"}).out).find("5/repeat_of"),
            best.at("trial_id"));
}

TEST_F(Searching, AWarmStartNeedsItsSourceOnlyOnce) {
  ASSERT_TRUE(ended(tune({"--name", "old", "--num-samples", "20", "--searcher", "random"}), 0));
  const Words warm{"--searcher", "gp", "--warm-start", "rung_results/old", "--resume"};
  ASSERT_TRUE(ended(tune(warm, "num_samples: 1"), 0));
  EXPECT_LT(stored().trial(0).config.get<double>("x"),
            stored("old").best().config.get<double>("x"));
  std::filesystem::remove_all(dir_.path() / "rung_results/old");
  EXPECT_TRUE(ended(tune(warm, "num_samples: 2"), 0));
  EXPECT_TRUE(ended(tune(warm, "name: new"), 2, "--warm-start cannot be read"));
}

}  // namespace
}  // namespace rung::test
