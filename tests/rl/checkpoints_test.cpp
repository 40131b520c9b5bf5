#include <gmock/gmock.h>

#include "rl/environments.hpp"
#include "rl/trial_rig.hpp"
#include "rung/schedulers/population_based_training.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::HasSubstr;

class RlCheckpoints : public Trials {
 protected:
  RlCheckpoints() { catalog_.add_environment<Walk>("Walk"); }

  /// One more iteration, on from two under another config.
  Analysis carried_on(const Config& before, const Config& after, const char* algorithm = "PPO") {
    first_.emplace(finish(experiment(before, 2, algorithm)));
    return finish(resumed(experiment(after, 3, algorithm), *first_));
  }

  std::optional<Analysis> first_;
};

TEST_F(RlCheckpoints, ARestoreChangesNoBit) {
  for (const char* algorithm : {"PPO", "PenaltyPPO", "A2C", "DQN"}) {
    expect_exact_restore(brief(algorithm), algorithm);
  }
  expect_exact_restore(brief("PenaltyPPO", "Pendulum-v1"), "PenaltyPPO");
  expect_exact_restore(
      brief("PPO", "Pendulum-v1")
          .with("reward_filter", "ReturnStdFilter")
          .with("lr", Value::list({Value::list({0, 0.01}), Value::list({999, 0})})),
      "PPO");
  expect_exact_restore(brief("PPO").with("batch_mode", "complete_episodes"), "PPO");
  expect_exact_restore(brief("A2C", "Acrobot-v1").with("optimizer", "rmsprop"), "A2C");
  expect_exact_restore(brief("DQN").with("n_step", 3).with("training_intensity", 3), "DQN");
}

TEST_F(RlCheckpoints, AnEnvironmentThatCannotSaveIsReplayed) {
  expect_exact_restore(brief("PPO", "Walk"), "PPO");
}

TEST_F(RlCheckpoints, AnEpisodeThatDoesNotRepeatIsBegunAgainWithAWarning) {
  const Config drifting = brief("PPO", "Walk").with("env_config/drifts", true);
  EXPECT_THAT(carried_on(drifting, drifting).warnings(),
              testing::Contains(HasSubstr("override its save() and restore()")));
}

TEST_F(RlCheckpoints, ConcurrentTrialsMatchSerialOnes) {
  for (const char* algorithm : {"PPO", "PenaltyPPO", "A2C", "DQN"}) {
    expect_concurrent_to_match_serial(brief(algorithm), algorithm);
  }
}

TEST_F(RlCheckpoints, A3cCarriesOnFromItsWeightsAndSteps) {
  const Analysis second = carried_on(brief("A3C"), brief("A3C").with("lr", 0), "A3C");
  EXPECT_EQ(weights_in(checkpoint(second)), weights_in(checkpoint(*first_)));
  EXPECT_EQ(second.trial(0).last_result.get<int>("timesteps_total"), 600);
}

TEST_F(RlCheckpoints, AChangedConfigApplies) {
  const Config changed = brief("PPO")
                             .with("lr", 0)
                             .with("train_batch_size", 90)
                             .with("num_workers", 3)
                             .with("kl_coeff", 8);
  const Analysis second = carried_on(brief("PPO"), changed);
  const Result& result = second.trial(0).last_result;
  EXPECT_EQ(weights_in(checkpoint(second)), weights_in(checkpoint(*first_)));
  EXPECT_THAT(second.warnings(), testing::IsEmpty());
  EXPECT_EQ(result.get<int>("timesteps_total"), 64 + 64 + 90);
  // Halved, because the policy has hardly moved.
  EXPECT_EQ(stat(result, "cur_kl_coeff"), 4);
}

TEST_F(RlCheckpoints, WhatNoLongerAppliesStartsAfresh) {
  const Config changed = brief("DQN", "CartPole-v0")
                             .with("optimizer", "sgd")
                             .with("observation_filter", "NoFilter")
                             .with("buffer_size", 10);
  const Analysis second = carried_on(brief("DQN"), changed, "DQN");
  const Result& result = second.trial(0).last_result;
  EXPECT_THAT(second.warnings(), testing::ElementsAre(HasSubstr("keep its observation_filter")));
  EXPECT_EQ(result.get<int>("info/replay_size"), 10);
  EXPECT_EQ(result.get<int>("timesteps_total"), 192);
}

TEST_F(RlCheckpoints, TrialsThatStartFromOneDiffer) {
  Experiment second = resumed(experiment(brief("PPO"), 3), finish(experiment(brief("PPO"), 2)));
  second.num_samples = 3;
  const Analysis analysis = finish(std::move(second));
  EXPECT_NE(weights_in(checkpoint(analysis, 0)), weights_in(checkpoint(analysis, 1)));
  EXPECT_NE(weights_in(checkpoint(analysis, 1)), weights_in(checkpoint(analysis, 2)));
}

TEST_F(RlCheckpoints, AnotherAlgorithmOrNetworkIsRefused) {
  const Analysis first = finish(experiment(brief("PPO"), 1));
  EXPECT_THAT(failure_of(resumed(experiment(brief("A2C"), 2, "A2C"), first)),
              HasSubstr("the checkpoint is of PPO"));
  const Config wider = brief("PPO").with("model/fcnet_hiddens", std::vector{9});
  EXPECT_THAT(failure_of(resumed(experiment(wider, 2), first)), HasSubstr("'policy.0.weight' is"));
  EXPECT_THAT(
      failure_of(resumed(experiment(brief("PPO").with("model/fcnet_activation", "elu"), 2), first)),
      HasSubstr("another 'model/fcnet_activation'"));
}

TEST_F(RlCheckpoints, AnExportedModelCannotBeTrainedOn) {
  Experiment exporting = experiment(brief("PPO"), 1);
  exporting.checkpoints.exports = {Export::Model};
  Experiment second = experiment(brief("PPO"), 2);
  second.checkpoints.restore = finish(std::move(exporting)).dir(0) / "export/model";
  EXPECT_THAT(failure_of(std::move(second)), HasSubstr("only a checkpoint can be trained on"));
}

class RlPopulation : public Trials {};

TEST_F(RlPopulation, MutatesTheLearningRateButNotTheNetwork) {
  const Parameter widths = choice({list({4}), list({6}), list({8})});
  const Parameter flags = choice({false, true});
  const std::map<std::string, std::vector<NamedParameter>> shapes = {
      {"PPO",
       {{"model/fcnet_hiddens", widths},
        {"model/fcnet_activation", choice({"tanh", "relu"})},
        {"vf_share_layers", flags},
        {"env", choice({"CartPole-v1", "Acrobot-v1"})}}},
      {"DQN", {{"hiddens", widths}, {"dueling", flags}}},
      {"PenaltyPPO", {{"policy_layers", widths}, {"value_layers", widths}}}};
  for (const auto& [algorithm, shape] : shapes) {
    const char* rate = algorithm == "PenaltyPPO" ? "learning_rate" : "lr";
    std::vector<NamedParameter> varied = shape;
    varied.emplace_back(rate, loguniform(1e-4, 1e-2));
    Value form = brief(algorithm).to_value();
    for (const NamedParameter& entry : varied) {
      form.set(entry.key, *Space{entry}.to_value().find(entry.key));
    }
    Experiment planned = experiment({}, 4, algorithm);
    planned.space = Space(form);
    planned.objective = maximize("timesteps_total");
    planned.num_samples = 4;
    planned.scheduler = PopulationBasedTraining({.time_attr = "training_iteration",
                                                 .perturbation_interval = 1,
                                                 .resample_probability = 1,
                                                 .synch = true});
    const Analysis analysis = finish(std::move(planned));
    EXPECT_TRUE(std::ranges::any_of(analysis.trials(), [](const TrialInfo& trial) {
      return !trial.restarts.empty();
    })) << algorithm;
  }
}

}  // namespace
}  // namespace rung::rl::detail::rig
