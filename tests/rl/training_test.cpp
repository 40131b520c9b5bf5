#include <gmock/gmock.h>

#include <condition_variable>
#include <limits>
#include <mutex>

#include "rl/environments.hpp"
#include "rl/trial_rig.hpp"
#include "support/patience.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::HasSubstr;

class Training : public Trials {
 protected:
  Training() { catalog_.add_environment<Steady>("Steady").add_environment<Lever>("Lever"); }

  int steps_of(const Config& config, const std::string& algorithm) {
    return result_of(config, 1, algorithm).get<int>("timesteps_this_iter");
  }
};

TEST_F(Training, SixtyFourWorkersKeepTheirBatchArithmetic) {
  const auto crowded = [](const char* algorithm) {
    return brief(algorithm).with("num_workers", 64).with("rollout_fragment_length", 3);
  };
  // Whole rounds of 64 x 2 x 3 steps, until there are 500.
  EXPECT_EQ(
      steps_of(crowded("PPO").with("num_envs_per_worker", 2).with("train_batch_size", 500), "PPO"),
      768);
  EXPECT_EQ(steps_of(crowded("PPO").with("rollout_fragment_length", "auto"), "PPO"), 64);
  EXPECT_EQ(steps_of(crowded("A2C"), "A2C"), 192);
  EXPECT_EQ(steps_of(crowded("DQN"), "DQN"), 192);
  EXPECT_EQ(steps_of(crowded("A3C").with("rollout_fragment_length", 1), "A3C"), 64 * 50);
}

TEST_F(Training, TakesWholeEpisodesWhereItIsAskedTo) {
  const Config whole = brief("PPO", "Steady").with("batch_mode", "complete_episodes");
  EXPECT_EQ(steps_of(whole, "PPO"), 70);
  EXPECT_EQ(steps_of(whole.with("horizon", 9), "PPO"), 72);
  EXPECT_EQ(steps_of(brief("PenaltyPPO", "Steady"), "PenaltyPPO"), 15);
  EXPECT_EQ(steps_of(brief("PenaltyPPO", "Steady").with("max_length", 2), "PenaltyPPO"), 6);
}

TEST_F(Training, ATimeLimitIsNotATerminalState) {
  const Config config = brief("DQN", "Steady")
                            .with("gamma", 0.5)
                            .with("observation_filter", "NoFilter")
                            .with("prioritized_replay", false)
                            .with("target_network_update_freq", 16)
                            .with("timesteps_per_iteration", 800);
  // Q = 1 + Q / 2, or 1 + 4/5 Q / 2 if every fifth step is the last.
  EXPECT_NEAR(stat(result_of(config, 3, "DQN"), "mean_q"), 2, 0.05);
  EXPECT_NEAR(stat(result_of(config.with("env_config/terminates", true), 3, "DQN"), "mean_q"),
              1 / 0.6, 0.1);
  const Config endless = config.with("env_config/terminates", true).with("no_done_at_end", true);
  EXPECT_NEAR(stat(result_of(endless, 3, "DQN"), "mean_q"), 2, 0.05);
}

TEST_F(Training, ReportsRllibsFieldsInTheEnvironmentsUnits) {
  const Result result =
      result_of(brief("PPO", "Steady").with("env_config/reward", 3).with("clip_rewards", true), 2);
  for (const char* key : {"episode_reward_mean", "sampler_results/episode_reward_mean",
                          "env_runners/episode_return_mean", "episode_reward_max"}) {
    EXPECT_EQ(result.get<double>(key), 15) << key;
  }
  EXPECT_EQ(result.get<double>("episode_len_mean"), 5);
  EXPECT_EQ(result.get<int>("episodes_total"), 24);
  EXPECT_EQ(result.get<int>("env_runners/num_episodes_lifetime"), 24);
  EXPECT_EQ(result.get<int>("episodes_this_iter"), 12);
  EXPECT_EQ(result.get<int>("timesteps_total"), 128);
  EXPECT_THAT(result.get<std::string>("info/backend"), testing::StartsWith("eigen"));
}

TEST_F(Training, EvaluatesApartFromTraining) {
  const Config plain = brief("PPO", "Steady");
  const Analysis analysis = finish(experiment(
      plain.with("evaluation_interval", 2).with("evaluation_config/env_config/reward", 2), 3));
  const std::vector<Result> history = analysis.history(0);
  EXPECT_EQ(history[1].get<double>("evaluation/episode_reward_mean"), 10);
  EXPECT_FALSE(history[2].contains("evaluation/episode_reward_mean"));
  EXPECT_TRUE(saved_bytes(analysis) == saved_bytes(finish(experiment(plain, 3))));
}

TEST_F(Training, FollowsSchedulesByStepsSampled) {
  const Value falling = Value::list({Value::list({0, 0.04}), Value::list({256, 0})});
  const Result ppo =
      result_of(brief("PPO").with("lr_schedule", falling).with("entropy_coeff_schedule", falling));
  EXPECT_DOUBLE_EQ(stat(ppo, "cur_lr"), 0.03);
  EXPECT_DOUBLE_EQ(stat(ppo, "entropy_coeff"), 0.03);

  const Config old_spelling = brief("DQN")
                                  .with("schedule_max_timesteps", 512)
                                  .with("exploration_fraction", 0.5)
                                  .with("exploration_final_eps", 0.2);
  const Result dqn = result_of(old_spelling, 2, "DQN");
  EXPECT_DOUBLE_EQ(dqn.get<double>("info/cur_epsilon"), 0.6);
  EXPECT_EQ(dqn.get<int>("info/num_target_updates"), 2);
  // An update of 32 rows after each 8 steps, from the 16th on.
  EXPECT_EQ(dqn.get<int>("num_env_steps_trained"), 15 * 32);
}

TEST_F(Training, TheKlWeightAdaptsByEachFormsRule) {
  const auto ppo = [&](double target) {
    return stat(result_of(brief("PPO").with("kl_target", target)), "cur_kl_coeff");
  };
  EXPECT_DOUBLE_EQ(ppo(1e-9), 0.3);
  EXPECT_DOUBLE_EQ(ppo(9), 0.1);
  const auto penalty_form = [&](double target) {
    return stat(result_of(brief("PenaltyPPO").with("kl_target", target), 1, "PenaltyPPO"),
                "cur_kl_coeff");
  };
  EXPECT_DOUBLE_EQ(penalty_form(1e-9), 1.5);
  EXPECT_DOUBLE_EQ(penalty_form(9), 1 / 1.5);
}

TEST_F(Training, ThePenaltyFormEndsAfterItsSteps) {
  const Result result =
      result_of(brief("PenaltyPPO", "Steady").with("steps", 40), 99, "PenaltyPPO");
  EXPECT_EQ(result.get<int>("timesteps_total"), 45);
  EXPECT_EQ(result.get<double>("evaluation/episode_reward_mean"), 5);
}

TEST_F(Training, DivergenceEndsATrialWithNanAndAWarning) {
  for (const char* algorithm : {"PPO", "A3C", "DQN"}) {
    const Config wild = brief(algorithm)
                            .with("optimizer", "sgd")
                            .with("lr", 1e30)
                            .with("model/fcnet_activation", "linear");
    const Analysis analysis = finish(experiment(wild, 50, algorithm));
    EXPECT_TRUE(std::isnan(reward(analysis))) << algorithm;
    EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::Completed);
    EXPECT_THAT(analysis.warnings(), testing::Contains(HasSubstr("diverged")));
  }
}

TEST_F(Training, AnEnvironmentsNanIsBlamedOnIt) {
  for (const char* algorithm : {"PPO", "A3C"}) {
    const Config config = brief(algorithm, "Steady")
                              .with("env_config/reward", std::numeric_limits<double>::quiet_NaN());
    EXPECT_THAT(failure_of(experiment(config, 1, algorithm)),
                HasSubstr("'Steady' gave NaN or infinity in a reward"));
  }
}

TEST_F(Training, AnObservationThatIsNotWrittenFailsTheAttempt) {
  EXPECT_THAT(failure_of(experiment(brief("PPO", "Lever").with("env_config/lazy", true), 1)),
              HasSubstr("did not write all of it"));
}

TEST_F(Training, AnEvaluationKeepsToItsOwnEnvironmentsBounds) {
  const Result result = result_of(brief("PPO", "Lever")
                                      .with("evaluation_interval", 1)
                                      .with("evaluation_config/env_config/reach", 0.5));
  EXPECT_EQ(result.get<double>("episode_reward_max"), 5);
  EXPECT_EQ(result.get<double>("evaluation/episode_reward_max"), 0.5);
}

/// The first copy to step is stuck until the others have taken 50 steps.
class Straggler final : public Environment {
 public:
  struct Shared {
    std::mutex mutex;
    std::condition_variable stepped;
    int steps = 0;
  };

  explicit Straggler(Shared& shared) : shared_(shared) {}

  EnvironmentSpec spec() const override { return {unbounded(1), discrete(2), 5}; }
  void reset(std::span<float> observation, Random& /*random*/) override { observation[0] = 0; }

  Outcome step(Action /*action*/, std::span<float> observation, Random& /*random*/) override {
    std::unique_lock lock(shared_.mutex);
    shared_.stepped.notify_all();
    const bool is_first = ++shared_.steps == 1;
    if (is_first &&
        !shared_.stepped.wait_for(lock, test::patience, [&] { return shared_.steps > 50; })) {
      throw Error("the other worker has waited for this one");
    }
    observation[0] = 0;
    return {.reward = 1};
  }

 private:
  Shared& shared_;
};

TEST_F(Training, A3cLearnsOnWhileAWorkerIsStuck) {
  Straggler::Shared shared;
  catalog_.add_environment("Straggler",
                           [&](const Config&) { return std::make_unique<Straggler>(shared); });
  // Of 100 updates, the stuck worker's is at least 24 behind.
  EXPECT_GE(stat(result_of(brief("A3C", "Straggler"), 1, "A3C"), "policy_lag"), 0.24);
}

}  // namespace
}  // namespace rung::rl::detail::rig
