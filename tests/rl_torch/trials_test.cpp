#include <gmock/gmock.h>

#include "rl_torch/trial_rig.hpp"

namespace rung::rl::detail::rig {
namespace {

TEST_F(TorchTrials, ACustomModelLearns) {
  EXPECT_GT(reward(finish(experiment(learning_ppo().with("model/custom_model", "small"), 50))),
            100);
}

TEST_F(TorchTrials, TheKeysOfADenseNetworkAreNotedBesideACustomModel) {
  EXPECT_THAT(finish(experiment(brief_ppo().with("model/custom_model", "small"), 1)).warnings(),
              testing::ElementsAre(testing::HasSubstr("'model/fcnet_hiddens' has no effect")));
}

TEST_F(TorchTrials, ARestoreChangesNoBit) {
  expect_exact_restore(brief_ppo("Pendulum-v1"), "PPO");
  expect_exact_restore(brief_ppo().with("model/custom_model", "awkward"), "PPO");
  expect_exact_restore(brief_dqn().with("model/custom_model", "awkward"), "DQN");
}

TEST_F(TorchTrials, ConcurrentOnesMatchSerialOnes) {
  expect_concurrent_to_match_serial(brief_ppo(), "PPO");
  expect_concurrent_to_match_serial(brief_ppo().with("model/custom_model", "awkward"), "PPO");
}

TEST_F(TorchTrials, CheckpointsCrossBackEnds) {
  const Config on_torch = brief_ppo();
  const Config on_eigen = on_torch.with("backend", "eigen");
  expect_to_carry_on(experiment(on_eigen, 1), experiment(on_torch, 2), experiment(on_eigen, 2));
  expect_to_carry_on(experiment(on_torch, 1), experiment(on_eigen, 2), experiment(on_torch, 2));
}

TEST_F(TorchTrials, A3cWorkersShareACustomModel) {
  const Config config = brief_steps().with("num_workers", 2).with("model/custom_model", "awkward");
  Experiment planned = experiment(config, 2, "A3C");
  planned.resources.cpu = 2;
  planned.execution.pool = ResourcePool({.cpu = 2});
  const Snapshot saved = Snapshot::read(checkpoint(finish(std::move(planned))) / policy_file_name);
  // Only the workers run the model in training mode.
  EXPECT_GT(saved.numbers("model.norm.num_batches_tracked")[0], 0);
}

TEST_F(TorchTrials, ModelsRunOnTheSameThreadsInEveryIterationAndTrial) {
  for (const char* algorithm : {"A3C", "BA3C"}) {
    Places places;
    finish(watched_trials(algorithm, places));
    // The trial's own, a trainer and a predictor.
    EXPECT_LE(places.threads.size(), 3) << algorithm;
  }
}

TEST(TorchLearner, TellsWhyAGpuCannotBeUsed) {
  const int absent = torch_backend().count_gpus();
  const GpuProbe probe = torch_backend().probe_gpu(absent);
  EXPECT_EQ(probe.failure.empty(), !probe.has_cuda || absent > 0) << probe.failure;
  EXPECT_NE(gpu_problem(probe, absent), "");
}

TEST(TorchLearner, RefusesAGpuThatIsNotThere) {
  const LearnerSpec spec = {.network = {.inputs = 1, .outputs = 2},
                            .gpu = torch_backend().count_gpus()};
  EXPECT_THAT([&] { torch_backend().make_learner(spec); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("to run on the CPU")));
}

}  // namespace
}  // namespace rung::rl::detail::rig
