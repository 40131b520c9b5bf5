#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"

namespace rung::test {
namespace {

class DryRun : public RunRig {
 protected:
  std::vector<Value> planned(std::string_view file, Words flags = {}) const {
    flags.insert(flags.begin(), "--dry-run");
    const Captured ran = run_file(file, flags);
    EXPECT_TRUE(ended(ran, 0));
    std::vector<Value> trials;
    for (const std::string& line : ran.lines()) {
      trials.push_back(value_from(line));
    }
    return trials;
  }
};

TEST_F(DryRun, PrintsStrictJsonAndNeitherWritesNorLoads) {
  const Captured ran = run_file(
      "pole:\n  run: Absent\n  env: Pole\n  plugin: absent.so\n  temp_dir: t\n"
      "  stop: {eval: {score: 10}}\n  config: {limit: .inf}\n",
      {"--dry-run"});
  EXPECT_EQ(
      ran.out,
      R"({"experiment": "pole", "run": "Absent", "config": {"env": "Pole", "limit": "Infinity"}, )"
      R"("stop": {"eval/score": 10}})"
      "\n");
  EXPECT_EQ(ran.err, "");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(dir_.path()), {}), 1);
}

TEST_F(DryRun, ListsExactlyTheTrialsOfTheRealRun) {
  const std::string space =
      "config: {a: {grid_search: [1, 2]}, x: {uniform: [0, 1]}, z: {grid_search: [p, q, r]}}\n";
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {"run: Left\nnum_samples: 2\nseed: 7", 12},
      {"run: Left\nnum_samples: 5\nsearcher: random", 5},
      {"run: Left\nnum_trials: 8", 8},
      {"run: Left\nnum_samples: 3\npoints_to_evaluate: [{a: 9, z: q}, {a: 2, x: 5}]", 10},
      {"run: {grid_search: [Right, Left]}\nsearcher_config: {constant_grid_search: true}", 12},
      {"run: {choice: [Right, Left]}", 6},
  };
  for (const auto& [keys, count] : cases) {
    SCOPED_TRACE(keys);
    std::filesystem::remove_all(dir_.path() / "rung_results");
    const std::vector<Value> listed = planned(space + keys);
    ASSERT_TRUE(ended(run_file(space + keys), 0));
    const std::vector<TrialInfo> trials = stored().trials();
    ASSERT_EQ(listed.size(), count);
    ASSERT_EQ(trials.size(), count);
    for (std::size_t i = 0; i < count; ++i) {
      Value config = trials[i].config.to_value();
      config.erase("run");
      EXPECT_EQ(*listed[i].find("config"), config);
      EXPECT_EQ(*listed[i].find("run"), trials[i].last_result.at("by"));
    }
  }
}

TEST_F(DryRun, AParameterMayDependOnTheTrainable) {
  const std::vector<Value> trials = planned(
      "run: {grid_search: [A, B]}\n"
      "config: {steps: {when: {path: run, in: [B], then: {grid_search: [1, 3]}}}}");
  ASSERT_EQ(trials.size(), 3);
  EXPECT_EQ(*trials[0].find("config"), Value::map());
  EXPECT_EQ(*trials[2].find("config"), Value({{"steps", 3}}));
}

TEST_F(DryRun, PrintsTheSpaceOnceUnderAnAdaptiveSearcher) {
  const std::string config = "{lr: {loguniform: [0.001, 1]}}";
  for (const Words& flags : std::vector<Words>{{"--searcher", "tpe"},
                                               {"--searcher", "numbers"},
                                               {"--scheduler", "HyperOpt"},
                                               {"--searcher", "mine", "--plugin", "absent.so"}}) {
    const std::vector<Value> trials = planned("run: A\nnum_samples: 9\nconfig: " + config, flags);
    ASSERT_EQ(trials.size(), 1) << flags[1];
    EXPECT_EQ(*trials[0].find("config"), value_from(config));
  }
}

TEST_F(DryRun, TellsWhatARealRunWouldRefuse) {
  const Captured ran =
      run_file("{run: A, num_samples: 2, scheduler: HyperBand, restore: nowhere}", {"--dry-run"});
  EXPECT_EQ(ran.lines().size(), 2);
  for (const char* words :
       {"scheduler asks for HyperBand", "restore is 'nowhere'", "(a real run is refused)"}) {
    EXPECT_TRUE(ended(ran, 0, words));
  }
  EXPECT_TRUE(
      ended(run_file("{run: A, scheduler: Fifi}", {"--dry-run"}), 2, "did you mean 'FIFO'"));
}

TEST_F(DryRun, StreamsAHugeGridUntilNobodyReads) {
  std::string file = "run: A\nconfig:\n";
  for (char name = 'a'; name < 'a' + 12; ++name) {
    file.append("  ").append(1, name).append("_: {grid_search: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}\n");
  }
  dir_.write("huge.yaml", file);
  const Captured ran =
      CapturedProcess({"/bin/sh", "-c",
                       R"({ "$0" run -f huge.yaml --dry-run; echo "status $?" >&2; } | head -n 2)",
                       rung_program},
                      {.dir = dir_.path()})
          .wait();
  EXPECT_EQ(ran.err, "status 0\n");
  ASSERT_EQ(ran.lines().size(), 2);
  EXPECT_EQ(*value_from(ran.lines()[1]).find("config/a_"), Value(1));
}

TEST_F(DryRun, FailsIfItsOutputCannotBeWritten) {
  EXPECT_TRUE(ended(run_rung({"run", "--run", "A", "--dry-run"}, {.stdout_file = "/dev/full"}), 1,
                    "cannot be written"));
}

TEST_F(DryRun, RefusesWhatWouldTrainOtherwiseThanAsked) {
  const std::string head = "config: {lr: {uniform: [0, 1]}}\nmetric: loss\nmode: min\n";
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {"command: [echo, {lrr}]", "did you mean '{lr}'"},
           {"run: Left\npoints_to_evaluate: [{lr: fast}]", "where the space has a number"},
           {"run: Left\ncheckpoints_depend_on: [lrr]", "did you mean 'lr'"},
           {"run: Left\nscheduler: pbt\nscheduler_config: {hyperparam_mutations: {lr: {values: "
            "[1]}}}",
            "rung's spelling is {choice: [1]}"}}) {
    EXPECT_TRUE(ended(run_file(head + text, {"--dry-run"}), 2, words));
    EXPECT_TRUE(ended(run_file(head + text), 2, words));
  }
}

}  // namespace
}  // namespace rung::test
