#include <gmock/gmock.h>

#include "rl/composite_environments.hpp"
#include "rl/trial_rig.hpp"
#include "rung/rl/policy.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Insets : public Trials {
 protected:
  void SetUp() override {
    catalog_.add_environment<Lookout>("Lookout")
        .add_environment<DarkLookout>("Dark")
        .add_environment<Console>("Console");
  }

  static Config on_lookout(const std::string& algorithm = "PPO") {
    return brief(algorithm, "Lookout")
        .with("seed", 1)
        .with("model/conv_filters", Value::list({std::vector{16, 3, 3}}));
  }

  static Network network_in(const Analysis& analysis) {
    return read_plan(Snapshot::read(checkpoint(analysis) / policy_file_name)).network;
  }
};

TEST_F(Insets, ThePictureAndTheNumbersAreBothLearntFrom) {
  for (const auto& [algorithm, env] : {std::pair<std::string, std::string>{"PPO", "Lookout"},
                                       {"PPO", "Dark"},
                                       {"DQN", "Lookout"},
                                       {"DQN", "Dark"},
                                       {"IMPALA", "Lookout"}}) {
    SCOPED_TRACE(testing::Message() << algorithm << " on " << env);
    Experiment planned = experiment(on_lookout(algorithm)
                                        .with("env", env)
                                        .with("lr", 0.003)
                                        .with("model/fcnet_hiddens", std::vector{32}),
                                    1, algorithm);
    // Either alone earns 0.5.
    planned.stop = {.at_least = {{"training_iteration", algorithm == "DQN" ? 15 : 100},
                                 {"episode_reward_mean", 0.9}}};
    const Analysis analysis = finish(std::move(planned));
    EXPECT_EQ(network_in(analysis).numbers(), 2);
    EXPECT_EQ(network_in(analysis).frames.shape, (ImageShape{6, 6, 3}));
    EXPECT_EQ(Policy(checkpoint(analysis), catalog_)
                  .evaluate({.episodes = 40})
                  .get<double>("episode_reward_mean"),
              1);
  }
}

TEST_F(Insets, ARestoreChangesNoBit) {
  expect_exact_restore(on_lookout().with("model/use_lstm", true).with("model/lstm_cell_size", 4),
                       "PPO");
  expect_exact_restore(on_lookout("DQN").with("frame_history", 2).with("env", "Dark"), "DQN");
}

TEST_F(Insets, GetConvolutionsUnlessTheWeightsToCarryOnHadNone) {
  const Config usual = brief("PPO", "Lookout");
  const Analysis fresh = finish(experiment(usual, 1));
  EXPECT_EQ(network_in(fresh).convolutions.size(), 3);
  EXPECT_THAT(network_in(fresh).policy, ElementsAre(8));
  EXPECT_THAT(fresh.warnings(), testing::IsEmpty());
  EXPECT_EQ(network_in(fresh).branch_activation, Activation::Relu);
  EXPECT_EQ(network_in(finish(experiment(usual.with("model/fcnet_activation", "tanh"), 1)))
                .branch_activation,
            Activation::Tanh);

  const Analysis flat = finish(experiment(usual.with("backend", "eigen"), 1));
  EXPECT_THAT(flat.warnings(), ElementsAre(HasSubstr("flattened, because the backend")));
  EXPECT_EQ(Policy(checkpoint(flat), catalog_).evaluate().get<double>("episode_len_mean"), 1);
  for (const Analysis& next :
       {finish(resumed(experiment(usual, 2), flat)),
        finish(experiment(usual.with("previous_stage", checkpoint(flat).string()), 1))}) {
    EXPECT_EQ(network_in(next).numbers(), 110);
    EXPECT_THAT(next.warnings(), ElementsAre(HasSubstr("were trained so")));
  }
}

TEST_F(Insets, AnOptionalOneIsAPictureOnlyIfTheConfigHasConvolutions) {
  struct Doubtful : Lookout {
    EnvironmentSpec spec() const override {
      EnvironmentSpec spaces = Lookout::spec();
      spaces.observations.insets[0].is_optional = true;
      return spaces;
    }
  };
  catalog_.add_environment<Doubtful>("Doubtful");
  const Analysis usual = finish(experiment(brief("PPO", "Doubtful"), 1));
  EXPECT_EQ(network_in(usual).numbers(), 110);
  EXPECT_THAT(usual.warnings(), testing::IsEmpty());
  EXPECT_EQ(network_in(finish(experiment(on_lookout().with("env", "Doubtful"), 1))).numbers(), 2);
}

TEST_F(Insets, AStageThatSawOtherObservationsDoesNotFlattenThem) {
  const Value layers = std::vector{8, 8};
  const Analysis blind =
      finish(experiment(brief("PPO", "Console").with("model/fcnet_hiddens", layers), 1));
  const Config next = brief("PPO", "Lookout")
                          .with("model/fcnet_hiddens", layers)
                          .with("previous_stage", checkpoint(blind).string());
  EXPECT_EQ(network_in(finish(experiment(next, 1))).numbers(), 2);
}

TEST_F(Insets, AreRecordedAsTheyWereObservedAndCanBeLearntFromOffline) {
  const std::string dir = (dir_.path() / "recorded").string();
  finish(experiment(on_lookout().with("output", dir), 1));
  const Analysis offline = finish(experiment(brief("DQN", "Lookout").with("input", dir), 1, "DQN"));
  EXPECT_EQ(network_in(offline).numbers(), 110);
  EXPECT_THAT(failure_of(experiment(on_lookout("DQN").with("input", dir), 1, "DQN")),
              HasSubstr("flattened, because the recordings"));
}

}  // namespace
}  // namespace rung::rl::detail::rig
