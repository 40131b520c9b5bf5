#include <cmath>
#include <numbers>

#include "rl/algorithm_rig.hpp"
#include "rl/eigen/eigen_learner.hpp"
#include "rl/environments.hpp"
#include "rl/training/step_queue.hpp"
#include "rl/training/vtrace.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

/// Two steps that are cut off before a value of 4, and one that is terminal. The ratios are 2, 1/2
/// and 4, and gamma is 1/2.
Rollout with_vtrace(VtraceClips clips) {
  Rollout rollout;
  rollout.rewards = {1, 2, 3};
  rollout.values = {2, 1, 1};
  rollout.log_probs = {std::log(0.25F), std::log(0.5F), std::log(0.125F)};
  rollout.ends = {2, 3};
  rollout.is_terminal = {false, true};
  rollout.next_values = {4, 100};
  estimate_vtrace(rollout, std::vector{std::log(0.5F), std::log(0.25F), std::log(0.5F)}, 0.5,
                  clips);
  return rollout;
}

TEST(Vtrace, WeighsEachStepByItsCappedRatio) {
  // The temporal differences are -1/2, 3 and 2. The first target is 2 - 1/2 + (5/2 - 1) / 2.
  const Rollout rollout = with_vtrace({});
  EXPECT_THAT(rollout.value_targets, floats_near({2.25, 2.5, 3}));
  EXPECT_THAT(rollout.advantages, floats_near({0.25, 1.5, 2}));
}

TEST(Vtrace, HigherCapsLeaveThatOfTheTracesAtOne) {
  // The first target is 2 - 3/4 + (5/2 - 1) / 2.
  const Rollout rollout = with_vtrace({.rho = 1.5, .policy_rho = 3});
  EXPECT_THAT(rollout.value_targets, floats_near({2, 2.5, 4}));
  EXPECT_THAT(rollout.advantages, floats_near({0.5, 1.5, 6}));
}

TEST(Vtrace, AppoTakesItsRatioAgainstAtLeastHalfOfTheActorsProbability) {
  EXPECT_NEAR(std::exp(proximal_log_prob(std::log(0.5F), std::log(0.8F))), 0.5, 1e-6);
  EXPECT_NEAR(std::exp(proximal_log_prob(std::log(0.1F), std::log(0.8F))), 0.4, 1e-6);
}

TEST(Vtrace, FindsTheLogProbabilitiesOfGivenActions) {
  using Row = std::vector<float>;
  Row found;
  find_log_probs(Distribution({.outputs = 2}), Row{std::log(3.0F), 0, 500, 500}, Row{1, 0}, found);
  EXPECT_THAT(found, floats_near({std::log(0.25F), std::log(0.5F)}));
  // N(1, 2^2) at 2, and N(0, 1) at 1: -1/8 - ln 2 - 1/2 - ln(2 pi).
  find_log_probs(Distribution({.outputs = 4, .head = Head::Gaussian}),
                 Row{1, 0, std::numbers::ln2_v<float>, 0}, Row{2, 1}, found);
  EXPECT_THAT(found, floats_near({-3.156024F}));
}

TEST(Vtrace, TheQueueKeepsFragmentsWhole) {
  const auto learner = make_eigen_learner({.network = {.inputs = 1, .outputs = 2}});
  const SharedWeights weights{*learner};
  StepQueue queue(100, weights, 100);
  for (const int version : {5, 6, 7}) {
    Rollout fragment;
    fragment.rewards.assign(3, static_cast<float>(version));
    fragment.ends = {1, 3};
    fragment.is_terminal = {true, false};
    fragment.next_observations = {0, static_cast<float>(version)};
    queue.push(std::move(fragment), version);
  }
  using testing::ElementsAre;
  QueuedSteps batch;
  ASSERT_TRUE(queue.pop_fragments(batch, 4));
  EXPECT_THAT(batch.steps.rewards, ElementsAre(5, 5, 5, 6, 6, 6));
  EXPECT_THAT(batch.versions, ElementsAre(5, 5, 5, 6, 6, 6));
  EXPECT_THAT(batch.steps.ends, ElementsAre(1, 3, 4, 6));
  EXPECT_THAT(batch.steps.is_terminal, ElementsAre(true, false, true, false));
  EXPECT_THAT(batch.steps.next_observations, ElementsAre(0, 5, 0, 6));
  queue.close();
  EXPECT_FALSE(queue.pop_fragments(batch, 4));
  EXPECT_TRUE(queue.pop_fragments(batch, 3));
}

class ImpalaTrials : public AlgorithmTrials {
 protected:
  /// One actor with one fragment in an iteration never lags, which makes a run repeatable.
  static Config in_turns(const char* env = "CartPole-v1") {
    return {{"env", env},
            {"seed", 1},
            {"lr", 0.05},
            {"num_workers", 1},
            {"rollout_fragment_length", 20},
            {"train_batch_size", 20},
            {"timesteps_per_iteration", 0},
            {"num_sgd_iter", 3},
            {"model/fcnet_hiddens", std::vector{8}}};
  }

  static Config at_once() {
    return in_turns().with("num_workers", 3).with("timesteps_per_iteration", 400);
  }
};

TEST_F(ImpalaTrials, TheLossesAreThoseOfTheReturns) {
  // The values stay near 0 and the policy near (1/2, 1/2). The returns are 1, 3/2, 7/4, 15/8 and
  // 31/16, whose mean is 1.6125 and whose mean square is 2.7164.
  catalog_.add_environment<Steady>("Steady");
  const Config config =
      in_turns("Steady").with("env_config/terminates", true).with("gamma", 0.5).with("lr", 0);
  const Result impala = result_of(config, 1, "IMPALA");
  EXPECT_NEAR(stat(impala, "policy_loss"), 1.6125 * std::numbers::ln2, 0.03);
  EXPECT_NEAR(stat(impala, "vf_loss"), 2.7164, 0.04);
  EXPECT_NEAR(stat(impala, "total_loss"), (1.6125 - 0.01) * std::numbers::ln2 + 2.7164 / 4, 0.04);
  for (const bool has_vtrace : {true, false}) {
    const Result appo = result_of(config.with("vtrace", has_vtrace), 1, "APPO");
    EXPECT_NEAR(stat(appo, "policy_loss"), -1.6125, 0.02);
    EXPECT_NEAR(stat(appo, "vf_loss"), 2.7164, 0.04);
  }
}

TEST_F(ImpalaTrials, EachKeyChangesWhatIsLearnt) {
  expect_keys_to_matter(in_turns(), "IMPALA",
                        {{"vtrace_clip_rho_threshold", 2},
                         {"vtrace_clip_pg_rho_threshold", 2},
                         {"vf_loss_coeff", 0.1},
                         {"entropy_coeff", 0.5},
                         {"num_sgd_iter", 2},
                         {"minibatch_size", 10},
                         {"opt_type", "rmsprop"}});
  expect_keys_to_matter(in_turns().with("opt_type", "rmsprop"), "IMPALA",
                        {{"decay", 0.5}, {"epsilon", 1}});
  expect_keys_to_matter(in_turns(), "APPO",
                        {{"clip_param", 0.001}, {"use_kl_loss", true}, {"vtrace", false}});
  expect_keys_to_matter(in_turns().with("vtrace", false), "APPO", {{"lambda", 0.5}});
}

TEST_F(ImpalaTrials, ARestoreChangesNoBitIfTheActorNeverLags) {
  expect_exact_restore(in_turns("Pendulum-v1"), "IMPALA");
  expect_exact_restore(on_pictures(in_turns()), "IMPALA");
  expect_exact_restore(in_turns().with("use_kl_loss", true), "APPO");
}

TEST_F(ImpalaTrials, EveryStepOfSeveralActorsIsTrainedOn) {
  for (const char* algorithm : {"IMPALA", "APPO"}) {
    const Result result = result_of(at_once(), 2, algorithm);
    EXPECT_GE(result.get<int>("timesteps_total"), 800);
    EXPECT_EQ(result.get<int>("num_env_steps_trained"), result.get<int>("timesteps_total"));
    expect_export_to_play_as_checkpoint(at_once(), algorithm);
  }
}

TEST_F(ImpalaTrials, AnActorThatThrowsEndsEveryThread) {
  catalog_.add_environment<Lever>("Lever");
  const Config config = at_once().with("env", "Lever").with("env_config/lazy", true);
  EXPECT_THAT(failure_of(experiment(config, 1, "IMPALA")), testing::HasSubstr("did not write"));
}

TEST_F(ImpalaTrials, ALearnerThatThrowsEndsEveryThread) {
  catalog_.add_optimizer("broken", [](const Config&) {
    return Optimizer{.update = [](const auto& /*step*/) { throw Error("no step"); }};
  });
  const Config config = at_once().with("optimizer", "broken").with("learner_queue_size", 1);
  EXPECT_THAT(failure_of(experiment(config, 1, "IMPALA")), testing::HasSubstr("no step"));
}

TEST_F(ImpalaTrials, WhatCannotBeHonouredIsRefusedByName) {
  EXPECT_REFUSED("'vtrace'", preflight("IMPALA", in_turns().with("vtrace", false)));
  EXPECT_REFUSED("'clip_param'", preflight("IMPALA", in_turns().with("clip_param", 0.2)));
  EXPECT_REFUSED("'model/use_lstm'", preflight("APPO", in_turns().with("model/use_lstm", true)));
  EXPECT_REFUSED("'replay_proportion'", preflight("APPO", in_turns().with("replay_proportion", 1)));
}

}  // namespace
}  // namespace rung::rl::detail::rig
