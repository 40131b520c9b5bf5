#include "rung/rl/policy.hpp"

#include <gmock/gmock.h>

#include "rl/trial_rig.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

class SavedPolicy : public Trials {
 protected:
  std::filesystem::path trained(const char* env = "Pendulum-v1") {
    return checkpoint(finish(experiment(brief("PPO", env), 2)));
  }

  Policy loaded(const std::string& bytes) const {
    dir_.write("changed.safetensors", bytes);
    return Policy(dir_.path() / "changed.safetensors");
  }
};

TEST_F(SavedPolicy, ActsInTheEnvironmentsUnits) {
  const std::filesystem::path dir = trained();
  const Snapshot saved = Snapshot::read(dir / policy_file_name);
  const std::vector observation{0.6F, -0.8F, 3.0F};
  double mean = saved.numbers("model.policy_head.bias")[0];
  for (std::size_t unit = 0; unit < 8; ++unit) {
    double sum = saved.numbers("model.policy.0.bias")[unit];
    for (std::size_t i = 0; i < 3; ++i) {
      sum += saved.numbers("model.policy.0.weight")[3 * unit + i] *
             (observation[i] * saved.numbers("observations.scale")[i] +
              saved.numbers("observations.shift")[i]);
    }
    mean += saved.numbers("model.policy_head.weight")[unit] * std::tanh(sum);
  }
  EXPECT_NE(saved.numbers("observations.scale")[2], 1);

  Policy policy(dir);
  // The torque goes from -2 to 2.
  const ChosenAction best = policy.act(observation);
  Random random(1);
  std::vector<float> drawn(200);
  std::ranges::generate(drawn, [&] { return policy.act(observation, random)[0]; });
  EXPECT_NEAR(best[0], 2 * mean, 1e-5);
  EXPECT_EQ(std::ranges::min(drawn), -2);
  EXPECT_EQ(std::ranges::max(drawn), 2);
}

TEST_F(SavedPolicy, RefusesWhatItCannotActOn) {
  Policy policy(trained());
  EXPECT_REFUSED("the policy takes 3", policy.act(std::vector{1.0F}));
  EXPECT_REFUSED("NaN", policy.act(std::vector{1.0F, 0.0F, no_limit}));
  EXPECT_REFUSED("episodes is 0", policy.evaluate({.episodes = 0}));
  EXPECT_REFUSED("CartPole-v1", policy.evaluate({.env = "CartPole-v1"}));
}

TEST_F(SavedPolicy, PlaysExactlyTheEpisodesAskedFor) {
  Policy policy(trained("CartPole-v1"));
  const Result one = policy.evaluate({.episodes = 1, .seed = 4, .explore = true});
  EXPECT_EQ(one.get<double>("episode_reward_min"), one.get<double>("episode_reward_max"));
  const Result two = policy.evaluate({.episodes = 2, .seed = 4, .explore = true});
  EXPECT_LT(two.get<double>("episode_reward_min"), two.get<double>("episode_reward_max"));
  EXPECT_EQ(2 * two.get<double>("episode_reward_mean"),
            two.get<double>("episode_reward_min") + two.get<double>("episode_reward_max"));
}

TEST_F(SavedPolicy, ALaterFormatOrAFileCutShortIsRefused) {
  std::string bytes = test::text_of(trained() / policy_file_name);
  for (std::size_t size = 0; size < bytes.size(); size += 97) {
    EXPECT_REFUSED("cut short", loaded(bytes.substr(0, size))) << size;
  }
  EXPECT_REFUSED("tensors are damaged", loaded(bytes.substr(0, bytes.size() - 4) + "oops"));
  const std::string version = R"("rung_format":")";
  bytes.at(bytes.find(version) + version.size()) = '2';
  EXPECT_REFUSED("use a later rung", loaded(bytes));
  EXPECT_REFUSED("has no policy.safetensors", Policy(dir_.path()));
}

TEST_F(SavedPolicy, ADamagedHeaderIsRefusedOrHarmless) {
  const std::string sound = test::text_of(trained() / policy_file_name);
  const std::string_view likely = R"(0123456789-.e,"[]{}\x)";
  Random random(7);
  int refused = 0;
  for (int i = 0; i < 300; ++i) {
    std::string bytes = sound;
    bytes[random.below(sound.find("]}}"))] = likely[random.below(likely.size())];
    try {
      Policy policy = loaded(bytes);
      EXPECT_EQ(policy.act(std::vector{1.0F, 0.0F, 0.0F}).values.size(), 1);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 200);
}

TEST(Snapshots, KeepNumbersThatJsonLacks) {
  const test::QuickDir dir;
  const Snapshot saved{
      .metadata = {{"bound", -no_limit}, {"third", 1.0 / 3}, {"nan", std::nan("")}}};
  saved.write(dir.path() / "notes");
  const Value metadata = Snapshot::read(dir.path() / "notes").metadata;
  EXPECT_EQ(required_field<float>(metadata, "bound"), -no_limit);
  EXPECT_EQ(required_field<double>(metadata, "third"), 1.0 / 3);
  EXPECT_TRUE(std::isnan(required_field<double>(metadata, "nan")));
  EXPECT_THROW(saved.write("/dev/full"), StorageError);
}

}  // namespace
}  // namespace rung::rl::detail::rig
