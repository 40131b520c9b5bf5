#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "rl/trial_rig.hpp"

namespace rung::rl::detail::rig {
namespace {

class StagedTraining : public Trials {
 protected:
  /// It learns nothing, so its weights stay those that it was given.
  static Config after(const std::filesystem::path& previous, const std::string& algorithm = "PPO") {
    return brief(algorithm).with("lr", 0).with("previous_stage", previous.string());
  }
};

TEST_F(StagedTraining, CarriesWeightsHistoryAndParentAcrossARestore) {
  const Analysis first = finish(experiment(brief("PPO"), 2));
  const Analysis second = finish(experiment(after(first.dir()).with("env", "CartPole-v0"), 1));
  EXPECT_EQ(weights_in(checkpoint(second)), weights_in(checkpoint(first)));
  const Analysis begun = finish(experiment(after(checkpoint(second)), 1));
  const Analysis third = finish(resumed(experiment(after(checkpoint(second)), 3), begun));

  const Result& last = third.trial(0).last_result;
  EXPECT_EQ(last.get<int>("info/stage"), 3);
  EXPECT_EQ(last.get<std::string>("info/parent"), checkpoint(second));
  EXPECT_EQ(last.get<int>("timesteps_total"), 3 * 64);
  EXPECT_EQ(last.get<int>("info/timesteps_of_all_stages"), 6 * 64);
  const auto earlier = nlohmann::json::parse(test::text_of(third.dir(0) / "earlier_stages.json"));
  ASSERT_EQ(earlier.size(), 2);
  EXPECT_EQ(earlier[0]["curve"].back(), nlohmann::json({128, reward(first)}));
  EXPECT_EQ(earlier[1]["env"], "CartPole-v0");
  EXPECT_EQ(earlier[1]["parent"], checkpoint(first).string());
}

TEST_F(StagedTraining, AnExportPassesItsNormaliserOnAsACheckpointDoes) {
  Experiment planned = experiment(brief("PPO"), 4);
  planned.checkpoints.exports = {Export::Model};
  const Analysis first = finish(std::move(planned));
  const auto scaling_after = [&](const std::filesystem::path& previous) {
    const Analysis next = finish(experiment(after(previous), 1));
    EXPECT_THAT(next.warnings(), testing::IsEmpty());
    return read_plan(Snapshot::read(checkpoint(next) / policy_file_name)).observations;
  };
  const Affine exact = scaling_after(checkpoint(first));
  const Affine adopted = scaling_after(first.dir(0) / "export/model");
  for (std::size_t i = 0; i < 4; ++i) {
    // An export does not say how many observations began an episode.
    EXPECT_NEAR(adopted.scale[i] / exact.scale[i], 1, 0.02);
    EXPECT_NEAR(adopted.shift[i], exact.shift[i], 0.02);
  }
}

TEST_F(StagedTraining, HiddenLayersPassBetweenSharedAndSeparateOnesFromATrialsDirectory) {
  const Analysis apart = finish(experiment(brief("PPO"), 1));
  const Analysis shared =
      finish(experiment(after(apart.dir(0)).with("model/vf_share_layers", true), 1));
  const Snapshot from = Snapshot::read(checkpoint(apart) / policy_file_name);
  const Snapshot to = Snapshot::read(checkpoint(shared) / policy_file_name);
  EXPECT_EQ(find_weights(to, "shared.0.weight")->numbers,
            find_weights(from, "policy.0.weight")->numbers);
}

TEST_F(StagedTraining, NamesTheLayersThatStartAfreshAndRefusesIfNoneFits) {
  using testing::HasSubstr;
  const Analysis first = finish(experiment(brief("PPO"), 1));
  const Config deeper = after(first.dir()).with("model/fcnet_hiddens", std::vector{8, 8});
  EXPECT_THAT(finish(experiment(deeper, 1)).warnings(),
              testing::Contains(HasSubstr("policy.1.weight")));
  EXPECT_THAT(failure_of(experiment(deeper.with("model/fcnet_hiddens", std::vector{9}), 1)),
              HasSubstr("no layer"));
  EXPECT_THAT(failure_of(experiment(after(dir_.path() / "absent"), 1)),
              HasSubstr("'previous_stage'"));
}

}  // namespace
}  // namespace rung::rl::detail::rig
