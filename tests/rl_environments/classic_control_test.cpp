#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "rl/environments/built_in.hpp"
#include "rl_environments/recording.hpp"
#include "support/refusal.hpp"

namespace rung::rl {
namespace {

class Player {
 public:
  explicit Player(const std::string& name, const Config& options = {})
      : environment(detail::built_in_environments().at(name)(options)),
        observation(environment->spec().observations.size()) {}

  void reset() { environment->reset(observation, random); }
  Outcome step(float action) {
    return environment->step(Action({&action, 1}), observation, random);
  }

  std::unique_ptr<Environment> environment;
  std::vector<float> observation;
  Random random = Random(7);
};

Box recorded_box(const test::Recording& recording, const std::string& name) {
  const auto bounds = [&](const std::string& side) {
    return Value(recording.facts.at(name + side)).as<std::vector<float>>();
  };
  return {.low = bounds("_low"), .high = bounds("_high")};
}

class ClassicControl : public testing::TestWithParam<std::string> {};

TEST_P(ClassicControl, HasTheRecordedSpacesAndTimeLimit) {
  const test::Recording recording = test::recording_of(GetParam());
  const EnvironmentSpec spec = Player(GetParam()).environment->spec();
  EXPECT_EQ(spec.time_limit, recording.facts.at("time_limit").at(0));
  EXPECT_EQ(spec.observations, recorded_box(recording, "observation"));
  if (recording.facts.contains("choices")) {
    EXPECT_EQ(spec.actions, discrete(static_cast<int>(recording.facts.at("choices").at(0))));
  } else {
    EXPECT_EQ(spec.actions, ActionSpace{.range = recorded_box(recording, "action")});
  }
}

TEST_P(ClassicControl, FollowsTheRecordedEpisodes) {
  // The recordings have seven digits, and Gymnasium's continuous car runs in single precision.
  const auto tolerance = [](double expected) { return 2e-6 * std::max(1.0, std::abs(expected)); };
  for (const test::RecordedEpisode& episode : test::recording_of(GetParam()).episodes) {
    Player player(GetParam(), episode.options);
    player.environment->restore(episode.start);
    int count = 0;
    for (const test::RecordedStep& step : episode.steps) {
      SCOPED_TRACE(episode.purpose + ", step " + std::to_string(++count));
      const Outcome outcome = player.step(step.action);
      ASSERT_NEAR(outcome.reward, step.reward, tolerance(step.reward));
      ASSERT_EQ(outcome.terminated, step.terminated);
      ASSERT_FALSE(outcome.truncated);
      ASSERT_EQ(player.observation.size(), step.observation.size());
      for (std::size_t i = 0; i < step.observation.size(); ++i) {
        ASSERT_NEAR(player.observation[i], step.observation[i], tolerance(step.observation[i]));
      }
    }
  }
}

TEST_P(ClassicControl, StartsFromTheRecordedDistribution) {
  const auto facts = test::recording_of(GetParam()).facts;
  const std::vector<double>& least = facts.at("start_percentile_0");
  const std::vector<double>& most = facts.at("start_percentile_100");
  Player player(GetParam());
  for (std::size_t part = 0; part < least.size(); ++part) {
    std::vector<double> starts(4001);
    for (double& start : starts) {
      player.reset();
      start = player.environment->save().items().at(part).as<double>();
    }
    std::ranges::sort(starts);
    for (std::size_t percent = 0; percent <= 100; percent += 25) {
      const double tolerance = (most[part] - least[part]) * (percent % 100 == 0 ? 0.003 : 0.03);
      EXPECT_NEAR(starts[percent * 40],
                  facts.at("start_percentile_" + std::to_string(percent))[part], tolerance);
    }
  }
}

TEST_P(ClassicControl, ShowsTheStateItStartsIn) {
  Player player(GetParam());
  player.reset();
  const auto state = player.environment->save().as<std::vector<double>>();
  // An observation longer than the state has a cosine and a sine for each leading angle.
  const std::size_t angles = player.observation.size() - state.size();
  std::vector<double> expected;
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (i < angles) {
      expected.push_back(std::cos(state[i]));
    }
    expected.push_back(i < angles ? std::sin(state[i]) : state[i]);
  }
  EXPECT_EQ(player.observation, Value(expected).as<std::vector<float>>());
}

TEST_P(ClassicControl, GoesOnFromASavedStateWithoutChangingABit) {
  Player original(GetParam());
  original.reset();
  original.step(1);
  Player copy(GetParam());
  copy.environment->restore(original.environment->save());
  for (const float action : {0.0F, 1.0F, 1.0F, 0.0F}) {
    EXPECT_EQ(copy.step(action).reward, original.step(action).reward);
    EXPECT_EQ(copy.observation, original.observation);
  }
  EXPECT_EQ(copy.environment->save(), original.environment->save());
}

TEST_P(ClassicControl, KeepsItsStateWhenItRefusesAnother) {
  Player player(GetParam());
  player.reset();
  Environment& environment = *player.environment;
  const Value before = environment.save();
  EXPECT_REFUSED("saved state has 3 numbers", environment.restore(std::vector{1.0, 2.0, 3.0}));
  EXPECT_REFUSED("saved state", environment.restore(Value()));
  EXPECT_REFUSED("saved state", environment.restore(Value::list({0.5, "fast"})));
  EXPECT_EQ(environment.save(), before);
}

std::vector<std::string> control_task_names() {
  std::vector<std::string> names;
  for (const auto& entry : detail::built_in_environments()) {
    if (entry.first != "Catch-v0") {
      names.push_back(entry.first);
    }
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(BuiltIn, ClassicControl, testing::ValuesIn(control_task_names()),
                         [](const testing::TestParamInfo<std::string>& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST(ClassicControlNames, AreGymnasiums) {
  EXPECT_THAT(control_task_names(),
              testing::ElementsAre("Acrobot-v1", "CartPole-v0", "CartPole-v1", "MountainCar-v0",
                                   "MountainCarContinuous-v0", "Pendulum-v0", "Pendulum-v1"));
}

TEST(ClassicControlOptions, AreRefusedByName) {
  EXPECT_REFUSED("env_config/goal_velocty is unknown; did you mean 'goal_velocity'?",
                 Player("MountainCar-v0", {{"goal_velocty", 0.1}}));
  EXPECT_REFUSED("env_config/g is unknown", Player("CartPole-v1", {{"g", 1}}));
  EXPECT_REFUSED("has no options", Player("Acrobot-v1", {{"g", 1}}));
  EXPECT_REFUSED("env_config/g is", Player("Pendulum-v1", {{"g", "moon"}}));
  EXPECT_REFUSED("env_config/g is Infinity; it must be finite",
                 Player("Pendulum-v1", {{"g", std::numeric_limits<double>::infinity()}}));
  EXPECT_REFUSED("env_config/sutton_barto_reward is",
                 Player("CartPole-v0", {{"sutton_barto_reward", "often"}}));
}

TEST(ClassicControlActions, OutsideADiscreteSpaceAreRefused) {
  EXPECT_REFUSED("it must be from 0 to 1", Player("CartPole-v1").step(2));
  EXPECT_REFUSED("the action is -1", Player("Acrobot-v1").step(-1));
  EXPECT_REFUSED("it must be from 0 to 2", Player("MountainCar-v0").step(3));
  EXPECT_REFUSED("the action is NaN", Player("MountainCar-v0").step(std::nanf("")));
}

TEST(ClassicControlActions, ThatAreNaNLeaveAStateThatRestores) {
  Player diverged("Pendulum-v1");
  EXPECT_TRUE(std::isnan(diverged.step(std::nanf("")).reward));
  Player copy("Pendulum-v1");
  copy.environment->restore(diverged.environment->save());
  EXPECT_TRUE(std::isnan(copy.step(0).reward));
}

}  // namespace
}  // namespace rung::rl
