#include <gmock/gmock.h>

#include <map>
#include <set>

#include "rl/training/q_targets.hpp"
#include "rl/training/replay_buffer.hpp"

namespace rung::rl::detail {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// Its observations count up from `first`, and each reward is its observation plus 1.
Rollout counted_steps(int first, int steps, bool is_terminal = false) {
  Rollout rollout;
  for (int step = first; step < first + steps; ++step) {
    rollout.observations.push_back(static_cast<float>(step));
    rollout.actions.push_back(0);
    rollout.rewards.push_back(static_cast<float>(step + 1));
  }
  rollout.ends = {rollout.rows()};
  rollout.is_terminal = {is_terminal};
  rollout.next_observations = {static_cast<float>(first + steps)};
  return rollout;
}

Transitions drawn_from(const ReplayBuffer& replay, std::size_t count = 200, double beta = 1) {
  Random random(1);
  Transitions drawn;
  replay.draw(count, beta, random, drawn);
  return drawn;
}

std::set<float> held_by(const ReplayBuffer& replay) {
  const Transitions drawn = drawn_from(replay);
  return {drawn.observations.begin(), drawn.observations.end()};
}

double draws_of(const Transitions& drawn, std::size_t place) {
  return static_cast<double>(std::ranges::count(drawn.places, place));
}

TEST(Replay, SumsNStepsAndDiscountsNothingAfterATerminalState) {
  for (const bool is_terminal : {false, true}) {
    ReplayBuffer replay(10, {.inputs = 1}, 0);
    replay.add(counted_steps(0, 3, is_terminal), 2, 0.5);
    const Transitions drawn = drawn_from(replay);
    std::map<float, std::vector<float>> rows;
    for (std::size_t i = 0; i < drawn.places.size(); ++i) {
      rows[drawn.observations[i]] = {drawn.rewards[i], drawn.next_observations[i],
                                     drawn.discounts[i]};
    }
    EXPECT_THAT(rows, ElementsAre(Pair(0, ElementsAre(2, 2, 0.25)),
                                  Pair(1, ElementsAre(3.5, 3, is_terminal ? 0 : 0.25)),
                                  Pair(2, ElementsAre(3, 3, is_terminal ? 0 : 0.5))));
  }
}

TEST(Replay, ForgetsTheOldest) {
  for (const double alpha : {0.0, 0.6}) {
    ReplayBuffer replay(3, {.inputs = 1}, alpha);
    replay.add(counted_steps(0, 5), 1, 1);
    EXPECT_THAT(held_by(replay), ElementsAre(2, 3, 4));
  }
}

TEST(Replay, DrawsByPriorityAndWeighsAgainstIt) {
  ReplayBuffer replay(5, {.inputs = 1}, 0.5);
  replay.add(counted_steps(0, 3), 1, 1);
  replay.set_priority(1, 4);
  replay.set_priority(2, 25);
  const Transitions drawn = drawn_from(replay, 80'000);
  const std::vector masses{1.0F, 2.0F, 5.0F};
  for (std::size_t place = 0; place < 3; ++place) {
    EXPECT_NEAR(draws_of(drawn, place), 10'000 * masses[place], 500);
  }
  for (std::size_t row = 0; row < 50; ++row) {
    EXPECT_FLOAT_EQ(drawn.weights[row], 1 / masses[drawn.places[row]]);
  }
  EXPECT_THAT(drawn_from(replay, 20, 0).weights, testing::Each(1));

  // A new transition is as likely as the likeliest.
  replay.add(counted_steps(3, 1), 1, 1);
  EXPECT_NEAR(draws_of(drawn_from(replay, 13'000), 3), 5000, 200);
}

TEST(Replay, KeepsTheNewestUnderAnotherCapacity) {
  ReplayBuffer replay(4, {.inputs = 1}, 0.6);
  replay.add(counted_steps(0, 6), 1, 1);
  Snapshot saved;
  replay.save(saved);
  ReplayBuffer smaller(2, {.inputs = 1}, 0.6);
  smaller.restore(saved);
  EXPECT_THAT(held_by(smaller), ElementsAre(4, 5));
  ReplayBuffer larger(5, {.inputs = 1}, 0);
  larger.restore(saved);
  larger.add(counted_steps(6, 2), 1, 1);
  EXPECT_THAT(held_by(larger), ElementsAre(3, 4, 5, 6, 7));
}

TEST(QTargets, ChooseByOneNetworkAndValueByTheOther) {
  Transitions drawn;
  drawn.rewards = {1, 2};
  drawn.discounts = {0.5, 0};
  const std::vector<float> online{9, 0, 0, 9};
  const std::vector<float> target{4, 6, 1, 1};
  std::vector<float> targets;
  work_out_targets(drawn, online, target, targets);
  EXPECT_THAT(targets, ElementsAre(3, 2));
  work_out_targets(drawn, target, target, targets);
  EXPECT_THAT(targets, ElementsAre(4, 2));
}

}  // namespace
}  // namespace rung::rl::detail
