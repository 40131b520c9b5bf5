// Trains the RLlib experiment files in the folder that RUNG_CORPUS_DIR names.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <regex>
#include <set>

#include "rl_cli/rl_rig.hpp"
#include "rung/detail/environment_variable.hpp"
#include "support/missing_package.hpp"
#include "support/python.hpp"

namespace rung::test {
namespace {

class RlCorpus : public RlRig {
 protected:
  void SetUp() override {
    if (corpus_.empty()) {
      GTEST_SKIP() << "RUNG_CORPUS_DIR names no folder";
    }
    if (simulators_.empty() || procgen_.empty()) {
      skip_for_missing_package(
          "RUNG_TEST_SIMULATORS_PYTHON or RUNG_TEST_PROCGEN_PYTHON names no Python");
    }
  }

  /// Of RLlib's own algorithms, on a registered id or the Procgen starter kit's name for its games.
  static bool needs_no_code(const Config& trial) {
    static const std::regex stock("A2C|A3C|APEX|APPO|DQN|IMPALA|PPO|SAC");
    static const std::regex published(R"(.*-v\d+|procgen_env_wrapper)");
    return std::regex_match(trial.get_or("run", ""), stock) &&
           std::regex_match(trial.get_or("config/env", ""), published);
  }

  /// Small batches, under the names that the trial has for them.
  static Config batch_sizes_for(const Config& trial) {
    Config sizes;
    const auto shrink = [&](const Words& names, int size) {
      const auto given = std::ranges::find_if(
          names, [&](const std::string& name) { return trial.contains("config/" + name); });
      sizes = sizes.with(given != names.end() ? *given : names.front(), size);
    };
    const auto algorithm = trial.get<std::string>("run");
    shrink({"rollout_fragment_length", "sample_batch_size"}, 2);
    shrink({"timesteps_per_iteration", "min_sample_timesteps_per_iteration"}, 16);
    if (algorithm != "A3C") {
      shrink({"train_batch_size", "timesteps_per_batch"}, 8);
    }
    if (algorithm == "PPO") {
      // Larger than the batch, so that each pass is one update.
      shrink({"minibatch_size", "sgd_minibatch_size", "sgd_batchsize"}, 4096);
    }
    if (algorithm == "DQN" || algorithm == "APEX" || algorithm == "SAC") {
      shrink({"learning_starts", "num_steps_sampled_before_learning_starts",
              "replay_buffer_config/learning_starts"},
             8);
      shrink({"buffer_size", "replay_buffer_config/capacity"}, 1000);
    }
    return sizes;
  }

  /// The first trial of each algorithm in the file.
  std::map<std::string, Config> trials_to_train(const std::filesystem::path& file) const {
    // One of RoboNet's may fail here. ExperimentCorpus checks that every file expands.
    const Captured listed = rung({"run", "-f", file, "--dry-run"});
    std::map<std::string, Config> trials;
    for (const std::string& line : listed.lines()) {
      if (const Config trial(value_from(line)); needs_no_code(trial)) {
        trials.emplace(trial.get<std::string>("run"), trial);
      }
    }
    return trials;
  }

  void expect_to_train(const std::filesystem::path& file, const Config& trial) const {
    const QuickDir results;
    const bool is_procgen = trial.get<std::string>("config/env").starts_with("procgen");
    const Captured ran =
        run_rung({"run", "-f", file, "--run", trial.get<std::string>("run"), "--num-trials", "1",
                  "--config", to_string(batch_sizes_for(trial).to_value()), "--n-gpus", "0",
                  "--stop", "{training_iteration: 1}", "--local-dir", results.path()},
                 {.dir = dir_.path(),
                  .variables = {"RUNG_PYTHON=" + (is_procgen ? procgen_ : simulators_)}});
    ASSERT_TRUE(ended(ran, 0));
    ASSERT_FALSE(std::filesystem::is_empty(results.path()));
    for (const auto& experiment : std::filesystem::directory_iterator(results.path())) {
      const Result last = Analysis::open(experiment).trial(0).last_result;
      EXPECT_GT(last.get<int>("num_env_steps_trained"), 0);
      const auto norm = last.get<double>("info/learner/default_policy/learner_stats/grad_gnorm");
      EXPECT_TRUE(std::isfinite(norm) && norm > 0) << norm;
    }
  }

  std::string corpus_ = rung::detail::environment_variable("RUNG_CORPUS_DIR");
  std::string simulators_ = python_named_by("RUNG_TEST_SIMULATORS_PYTHON");
  std::string procgen_ = python_named_by("RUNG_TEST_PROCGEN_PYTHON");
};

TEST_F(RlCorpus, EachFileThatNeedsNoCodeOfItsAuthorTrainsForAnIteration) {
  int trained = 0;
  const std::filesystem::directory_iterator files(std::filesystem::absolute(corpus_));
  for (const auto& file : std::set<std::filesystem::path>(begin(files), end(files))) {
    const std::filesystem::path kind = file.extension();
    if ((kind != ".yaml" && kind != ".yml" && kind != ".json") || file.stem() == "expected") {
      continue;
    }
    for (const auto& [algorithm, trial] : trials_to_train(file)) {
      const std::string name = algorithm + " of " + file.filename().string();
      SCOPED_TRACE(name);
      std::cout << name << '\n' << std::flush;
      expect_to_train(file, trial);
      ++trained;
    }
  }
  EXPECT_GT(trained, 0) << "no file in " << corpus_ << " can be trained";
}

}  // namespace
}  // namespace rung::test
