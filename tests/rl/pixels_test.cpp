#include <gmock/gmock.h>

#include <array>
#include <bit>

#include "rl/sampling/frame_stacker.hpp"
#include "rl/training/replay_buffer.hpp"
#include "rl/trial_rig.hpp"
#include "rung/rl/policy.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

using Bytes = std::vector<std::uint8_t>;

Bytes stack_of(const ImageShape& picture, const Frames& frames,
               const std::vector<std::vector<float>>& pictures) {
  FrameStacker stacker(picture, frames);
  Bytes stack(frames.size());
  stacker.begin(pictures.front(), stack);
  for (const std::vector<float>& next : std::span(pictures).subspan(1)) {
    stacker.push(next, stack);
  }
  return stack;
}

TEST(FrameStacker, ShrinksByArea) {
  EXPECT_EQ(stack_of({2, 3, 1}, {{1, 2, 1}, 1}, {{0, 30, 90, 60, 90, 150}}), Bytes({40, 100}));
}

TEST(FrameStacker, PutsChannelsIntoPlanesOrMakesThemGrey) {
  const std::vector<float> red_and_blue{255, 0, 0, 0, 0, 255};
  EXPECT_EQ(stack_of({1, 2, 3}, {{1, 2, 3}, 1}, {red_and_blue}), Bytes({255, 0, 0, 0, 0, 255}));
  EXPECT_EQ(stack_of({1, 2, 3}, {{1, 2, 3}, 1}, {{1, 2, 3, 4, 5, 6}}), Bytes({1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(stack_of({1, 2, 3}, {{1, 2, 1}, 1}, {red_and_blue}), Bytes({76, 29}));
}

TEST(FrameStacker, StretchesABoardToTheRangeOfAByte) {
  const Frames frames{.shape = {1, 3, 1}, .history = 1, .brightest = 2};
  EXPECT_EQ(stack_of({1, 3, 1}, frames, {{0, 1, 2}}), Bytes({0, 128, 255}));
}

TEST(FrameStacker, NeitherRoundsNorClampsReals) {
  const Frames frames{.shape = {1, 2, 1}, .history = 2, .has_reals = true};
  FrameStacker stacker({1, 2, 1}, frames);
  std::array<std::uint8_t, 16> stack{};
  ASSERT_EQ(frames.size(), stack.size());
  stacker.begin(std::vector{0.001F, -3.0F}, stack);
  stacker.push(std::vector{700.0F, 0.5F}, stack);
  EXPECT_THAT((std::bit_cast<std::array<float, 4>>(stack)),
              testing::ElementsAre(0.001F, -3, 700, 0.5));
}

TEST(FrameStacker, RepeatsTheFirstFrameAndDropsTheOldest) {
  const Frames three{{1, 1, 1}, 3};
  EXPECT_EQ(stack_of({1, 1, 1}, three, {{1}, {2}}), Bytes({1, 1, 2}));
  EXPECT_EQ(stack_of({1, 1, 1}, three, {{1}, {2}, {3}, {4}}), Bytes({2, 3, 4}));
}

TEST(ReplayOfFrames, HoldsEachOnceAndGivesWholeStacksBack) {
  const Frames frames{{1, 1, 1}, 4};
  const auto add_stack = [](int oldest, Bytes& to) {
    for (int frame = oldest; frame < oldest + 4; ++frame) {
      to.push_back(static_cast<std::uint8_t>(frame));
    }
  };
  Rollout rollout;
  for (int step = 0; step < 100; ++step) {
    add_stack(step, rollout.frames);
  }
  add_stack(100, rollout.next_frames);
  rollout.actions = rollout.rewards = std::vector<float>(100);
  rollout.ends = {100};
  rollout.is_terminal = {false};
  ReplayBuffer first(30, {.inputs = frames.size(), .frames = frames}, 0);
  first.add(rollout, 1, 1);
  Snapshot saved;
  first.save(saved);
  ReplayBuffer restored(30, {.inputs = frames.size(), .frames = frames}, 0);
  restored.restore(saved);

  for (const ReplayBuffer* replay : {&first, &restored}) {
    EXPECT_EQ(replay->frames_held(), 34);
    Random random(1);
    Transitions drawn;
    replay->draw(50, 1, random, drawn);
    Bytes before;
    Bytes after;
    for (std::size_t row = 0; row < 50; ++row) {
      EXPECT_GE(drawn.frames.at(4 * row), 70);
      add_stack(drawn.frames[4 * row], before);
      add_stack(drawn.frames[4 * row] + 1, after);
    }
    EXPECT_EQ(drawn.frames, before);
    EXPECT_EQ(drawn.next_frames, after);
  }
}

TEST(Catch, PaysAPaddleThatIsUnderTheBall) {
  const auto game = Catalog().make_environment("Catch-v0");
  ASSERT_EQ(game->spec().observations.image, (ImageShape{12, 12, 1}));
  std::vector<float> picture(144);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    game->reset(0, seed, picture);
    Outcome outcome;
    for (int step = 0; step < 11; ++step) {
      ASSERT_FALSE(outcome.terminated);
      game->step(std::vector<std::size_t>{0}, std::vector{0.0F}, picture, {&outcome, 1});
    }
    const auto ball = std::ranges::find(picture, 255.0F) - picture.begin();
    EXPECT_TRUE(outcome.terminated);
    EXPECT_EQ(outcome.reward, ball % 12 < 3 ? 1 : -1);
  }
}

class Pixels : public Trials {
 protected:
  static Config on_catch(const std::string& algorithm) {
    return brief(algorithm, "Catch-v0")
        .with("observation_filter", "NoFilter")
        .with("model/conv_filters", Value::list({}))
        .with("model/dim", 4)
        .with("frame_history", 2);
  }
};

TEST_F(Pixels, ARestoreChangesNoBit) {
  expect_exact_restore(on_catch("PPO"), "PPO");
  expect_exact_restore(on_catch("DQN"), "DQN");
}

TEST_F(Pixels, APolicyTakesTheEnvironmentsOwnPictures) {
  Policy policy(checkpoint(finish(experiment(on_catch("PPO"), 1))));
  EXPECT_LT(policy.act(std::vector<float>(144)).index(), 3);
  EXPECT_REFUSED("144", policy.act(std::vector<float>(32)));
  EXPECT_EQ(policy.evaluate().get<double>("episode_len_mean"), 11);
}

TEST_F(Pixels, LevelsFromZeroToOneAreRefused) {
  struct Dim final : Environment {
    EnvironmentSpec spec() const override { return {pixels({4, 4, 1}), discrete(2), 1}; }
    void reset(std::span<float> observation, Random& /*random*/) override {
      std::ranges::fill(observation, 0.25F);
    }
    Outcome step(Action /*action*/, std::span<float> observation, Random& random) override {
      reset(observation, random);
      return {};
    }
  };
  catalog_.add_environment<Dim>("Dim");
  EXPECT_THAT(failure_of(experiment(on_catch("PPO").with("env", "Dim"), 1)),
              testing::HasSubstr("from 0 to 255"));
}

TEST_F(Pixels, AModelThatDoesNotFitIsRefusedByItsKey) {
  EXPECT_REFUSED("'model/custom_model' needs pictures",
                 run(experiment(brief("PPO").with("model/custom_model", "impala"), 1)));
  const Value wide = Value::list({Value::list({4, 9, 1})});
  EXPECT_REFUSED("leave nothing of frames of 4 x 4",
                 run(experiment(on_catch("PPO").with("model/conv_filters", wide), 1)));
  EXPECT_REFUSED("[channels, kernel, stride]",
                 run(experiment(on_catch("PPO").with("model/conv_filters", std::vector{3}), 1)));
}

}  // namespace
}  // namespace rung::rl::detail::rig
