#include <csignal>
#include <sstream>

#include "rl_cli/rl_rig.hpp"
#include "support/missing_package.hpp"
#include "support/processes.hpp"
#include "support/python.hpp"

namespace rung::test {
namespace {

class RlSimulators : public RlRig {
 protected:
  void SetUp() override {
    if (python_.empty()) {
      skip_for_missing_package("RUNG_TEST_SIMULATORS_PYTHON names no Python with the simulators");
      return;
    }
    ::setenv("RUNG_PYTHON", python_.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  }

  std::string python_ = python_named_by("RUNG_TEST_SIMULATORS_PYTHON");
};

TEST_F(RlSimulators, PlayFilmsBuiltInAndPythonEnvironments) {
  const Words envs{"Pendulum-v1", "Catch-v0", "PongNoFrameskip-v4", "HalfCheetah",
                   "AntBulletEnv-v0"};
  for (const std::string& env : envs) {
    SCOPED_TRACE(env);
    const std::string tiny =
        "{train_batch_size: 8, rollout_fragment_length: 8, model: {conv_filters: [], dim: 4}}";
    ASSERT_TRUE(
        ended(train(1, {"--env", env, "--name", env, "--config", tiny, "--checkpoint-at-end"}), 0));
    ASSERT_TRUE(ended(
        rung({"play", "rung_results/" + env, "--out", "film.gif", "--max-steps", "8", "--explore"}),
        0));
    EXPECT_THAT(lines_from(python_, "rl_cli/read_gif.py", {dir_.path() / "film.gif"}).at(0),
                testing::MatchesRegex(env.starts_with("Ant") ? "5 [3-5]" : "9 [3-9]"));
  }
  EXPECT_TRUE(ended(rung({"play", "rung_results/Catch-v0"}), 2, "--out"));
}

TEST_F(RlSimulators, TheExampleFilesTrain) {
  const std::vector<std::pair<std::string, std::string>> shortened = {
      {"systems/ray_tune.yaml", "{train_batch_size: 128, num_sgd_iter: 1}"},
      {"systems/ba3c_pong.yaml",
       "{num_envs_per_worker: 1, timesteps_per_iteration: 130, model: {conv_filters: [], dim: 4}}"},
      {"systems/tf_agents_kuka.yaml",
       "{num_agents: 1, update_every: 1, eval_episodes: 1, max_length: 3, update_epochs: 1}"},
      {"rl/ant_ppo.yaml", "{num_envs_per_worker: 1, train_batch_size: 128, num_epochs: 1}"}};
  for (const auto& [file, config] : shortened) {
    EXPECT_TRUE(ended(rung({"run", "-f", RUNG_TEST_SOURCE_DIR "/../examples/" + file, "--config",
                            config, "--stop", "{training_iteration: 1}"}),
                      0))
        << file;
  }
}

TEST_F(RlSimulators, NoProcessOutlivesAKilledDriver) {
  dir_.write("fuse", "");
  dir_.write("mine.py", text_of(RUNG_TEST_SOURCE_DIR "/rl_simulators/own_environments.py"));
  RungProcess running({"run", "--run", "PPO", "--env", "mine:Faulty", "--config",
                       "{num_workers: 0, env_config: {fault: spawn, fuse: fuse}}"},
                      {.dir = dir_.path()});
  ASSERT_TRUE(comes_true(
      [&] { return text_of(dir_.path() / "pids").ends_with('\n') || !running.is_running(); }));
  std::int64_t simulator = 0;
  std::int64_t helper = 0;
  std::istringstream(text_of(dir_.path() / "pids")) >> simulator >> helper;
  ASSERT_TRUE(is_running(simulator) && is_running(helper)) << running.err();
  running.send(SIGKILL);
  EXPECT_TRUE(comes_true([&] { return !is_running(simulator) && !is_running(helper); }));
}

}  // namespace
}  // namespace rung::test
