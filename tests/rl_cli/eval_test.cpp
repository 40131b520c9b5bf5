#include "rl_cli/rl_rig.hpp"

namespace rung::test {
namespace {

class RlEval : public RlRig {
 protected:
  static constexpr const char* experiment = "rung_results/default";
};

TEST_F(RlEval, PlaysOnePolicyFromEachPathThatStandsForIt) {
  ASSERT_TRUE(ended(train(3, {"--checkpoint-freq", "1", "--export-formats", "model"}), 0));
  const Analysis analysis = stored();
  const auto played = [&](const std::filesystem::path& path) {
    return evaluated({path, "--episodes", "5", "--seed", "1"});
  };
  const Config newest = played(analysis.trial(0).checkpoints.at(2).path);
  EXPECT_EQ(newest.get<int>("episodes"), 5);
  EXPECT_DOUBLE_EQ(newest.get<double>("episode_reward_mean"),
                   newest.get<double>("episode_len_mean"));
  EXPECT_LT(newest.get<double>("episode_reward_min"), newest.get<double>("episode_reward_max"));
  EXPECT_GT(newest.get<double>("episode_reward_std"), 0);
  for (const std::filesystem::path& path :
       {analysis.dir(), analysis.dir(0), analysis.dir(0) / "export/model",
        analysis.dir(0) / "export/model/policy.safetensors"}) {
    EXPECT_EQ(played(path), newest) << path;
  }
  EXPECT_NE(played(analysis.trial(0).checkpoints.at(0).path), newest);
}

TEST_F(RlEval, HeedsItsFlags) {
  ASSERT_TRUE(ended(train(3, {"--checkpoint-at-end"}), 0));
  const Config usual = evaluated({experiment, "--seed", "1"});
  EXPECT_NE(evaluated({experiment, "--seed", "2"}), usual);
  EXPECT_NE(evaluated({experiment, "--seed", "1", "--explore"}), usual);
  EXPECT_LE(evaluated({experiment, "--env", "CartPole-v0"}).get<double>("episode_reward_max"), 200);
  EXPECT_TRUE(ended(rung({"eval", experiment, "--env", "Pendulum-v1"}), 2, "Pendulum-v1"));
  EXPECT_THAT(rung({"eval", experiment, "--episodes", "3"}).out,
              testing::ContainsRegex("episodes +3\n"));
}

TEST_F(RlEval, RefusesWhatHoldsNoPolicy) {
  dir_.write("notes/policy.txt", "no weights");
  EXPECT_TRUE(ended(rung({"eval", "notes"}), 2, "notes"));
  EXPECT_TRUE(ended(rung({"eval", "notes/policy.txt"}), 2, "policy.txt"));
}

}  // namespace
}  // namespace rung::test
