#include <gmock/gmock.h>

#include <numbers>

#include "rl/composite_environments.hpp"
#include "rl/environments/group.hpp"
#include "rl/trial_rig.hpp"
#include "rung/rl/policy.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

class MultiAction : public Trials {
 protected:
  void SetUp() override { catalog_.add_environment<Console>("Console"); }

  static Config on_console(const std::string& algorithm) {
    const Config config = brief(algorithm, "Console").with("seed", 1);
    if (algorithm == "PenaltyPPO") {
      return config.with("update_every", 64).with("update_epochs", 10);
    }
    return config.with("normalize_actions", true).with("timesteps_per_iteration", 400);
  }
};

TEST(ActionTuple, KeepsItsPartsInOrderAndIsPlainWhereItCanBe) {
  const ActionSpace space = Console().spec().actions;
  EXPECT_THAT(space.choice_counts, ElementsAre(3, 0, 2, 4));
  EXPECT_EQ(space.range, box({0, 10, 0, 0}, {2, 14, 1, 3}));
  EXPECT_EQ(outputs_for(space), 11);
  EXPECT_EQ(multi_discrete({5}), discrete(5));
  EXPECT_EQ(action_tuple({continuous({0}, {1}), continuous({2}, {3})}), continuous({0, 2}, {1, 3}));
  EXPECT_REFUSED("[2, 0]", multi_discrete({2, 0}));
  EXPECT_REFUSED("no dimensions", action_tuple({}));
  EXPECT_REFUSED("action_tuple",
                 check_spec({.observations = unbounded(1),
                             .actions = {.range = box({0}, {1}), .choice_counts = {2, 2}}},
                            "it"));
}

TEST(ActionTuple, HasTheSumOfItsPartsLogProbabilities) {
  const Distribution policy({.head = Head::MultiAction, .choice_counts = {2, 0, 3}});
  const std::vector<float> outputs{
      std::log(3.0F), 0, 0, std::numbers::ln2_v<float>, 0, 1, std::numbers::ln2_v<float>};
  std::vector<float> found;
  // 1/4, the density of N(1, 2^2) at 2, and 1/2.
  find_log_probs(policy, outputs, std::vector<float>{1, 2, 1}, found);
  EXPECT_THAT(found, ElementsAre(FloatNear(-3.816527F, 1e-5F)));

  Random random(1);
  std::vector<float> action(3);
  choose_action(policy, {}, outputs, action, random);
  EXPECT_THAT(action, ElementsAre(0, 1, 1));
  int both_least_likely = 0;
  for (int i = 0; i < 4000; ++i) {
    const float log_prob = choose_action(policy, {.samples = true}, outputs, action, random);
    find_log_probs(policy, outputs, action, found);
    ASSERT_NEAR(log_prob, found[0], 1e-4);
    both_least_likely += action[0] == 1 && action[2] == 2 ? 1 : 0;
  }
  EXPECT_NEAR(both_least_likely, 4000.0 / 16, 50);
}

TEST_F(MultiAction, EveryPolicyGradientLearnsEveryPart) {
  for (const std::string algorithm :
       {"PPO", "PenaltyPPO", "A2C", "A3C", "BA3C", "IMPALA", "APPO"}) {
    SCOPED_TRACE(algorithm);
    Config config = on_console(algorithm);
    if (algorithm == "BA3C") {
      config = config.with("clip_rewards", false).with("train_batch_size", 32);
    }
    Experiment planned = experiment(config, 200, algorithm);
    // A random action earns 1.3.
    planned.stop = {.at_least = {{"training_iteration", 200}, {"episode_reward_mean", 3.5}}};
    Policy policy(checkpoint(finish(std::move(planned))), catalog_);
    EXPECT_THAT(policy.act(std::vector{0.0F}).values, ElementsAre(0, testing::Lt(12), 1, 1));
    EXPECT_THAT(policy.act(std::vector{1.0F}).values, ElementsAre(2, testing::Gt(12), 0, 3));
    EXPECT_GT(policy.evaluate().get<double>("episode_reward_mean"), 3.3);
  }
}

TEST_F(MultiAction, ARestoreChangesNoBit) {
  expect_exact_restore(brief("PPO", "Console").with("model/free_log_std", true), "PPO");
}

TEST_F(MultiAction, IsRecordedARowForEachStep) {
  const Analysis analysis = finish(experiment(brief("PPO", "Console").with("output", "logdir"), 1));
  const std::filesystem::directory_iterator file(analysis.dir(0) / "output");
  const std::string text = test::text_of(file->path());
  const Value line = metadata_from_json(text.substr(0, text.find('\n')));
  EXPECT_EQ(required_field(line, "actions/0").items().size(), 4);
}

TEST_F(MultiAction, IsRefusedByWhatCannotTakeIt) {
  const Config config{{"env", "Console"}};
  EXPECT_THAT(failure_of(experiment(config, 1, "DQN")), HasSubstr("have several parts; use PPO"));
  EXPECT_THAT(failure_of(experiment(config, 1, "SAC")), HasSubstr("has discrete actions; use PPO"));
}

TEST_F(MultiAction, APolicyIsRefusedWhereTheChoicesAreInAnotherOrder) {
  struct Swapped : Console {
    EnvironmentSpec spec() const override {
      return {
          .observations = box({0}, {1}),
          .actions = action_tuple({discrete(4), continuous({10}, {14}), multi_discrete({2, 3})})};
    }
  };
  catalog_.add_environment<Swapped>("Swapped");
  const Analysis trained = finish(experiment(brief("PPO", "Console"), 1));
  EXPECT_REFUSED("[4, 0, 2, 3]",
                 Policy(checkpoint(trained), catalog_).evaluate({.env = "Swapped"}));
  EXPECT_THAT(failure_of(resumed(experiment(brief("PPO", "Swapped"), 2), trained)),
              HasSubstr("other actions"));
}

}  // namespace
}  // namespace rung::rl::detail::rig
