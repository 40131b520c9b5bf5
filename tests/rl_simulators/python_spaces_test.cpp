#include <gmock/gmock.h>

#include "rl_simulators/python_rig.hpp"
#include "rung/rl/policy.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* any_spaces = "own_environments:Spaces";

EnvironmentSpec observing(const std::string& space) {
  return Game(any_spaces, {{"observations", space}}).spec;
}

TEST_F(Python, ActionsOfSeveralPartsLieInTheirSpace) {
  const std::string common =
      "MultiDiscrete([[2, 3], [4, 1]]), MultiBinary([2, 1]), "
      "Dict(b=Box(-0.3, 0.3, (2,), np.float64), a=Tuple([Discrete(3, start=-1), Box(0, 4, (), "
      "np.int8)]))";
  for (const auto& [library, space] :
       {std::pair<std::string, std::string>{"gym", "Tuple([" + common + "])"},
        {"gymnasium", "Tuple([" + common + ", MultiDiscrete([2, 2], np.int8, start=[5, -5])])"}}) {
    const Config config =
        brief("PPO", any_spaces).with("env_config", {{"actions", space}, {"library", library}});
    const Analysis analysis = finish(experiment(config, 1));
    EXPECT_EQ(reward(analysis), 1) << library;
    Policy policy(checkpoint(analysis));
    EXPECT_EQ(policy.spec().actions.size(), library == "gym" ? 10 : 12);
    EXPECT_EQ(policy.evaluate().get<double>("episode_reward_mean"), 1);
  }
}

TEST_F(Python, EachNumberOfAnActionReachesItsOwnPart) {
  const char* space =
      "Tuple([Box(5, 5), Dict({'z': Discrete(1, start=7), 'a': MultiDiscrete([1, 1], start=[8, "
      "9])}), Box(6, 6)])";
  const Analysis analysis =
      finish(experiment(brief("PPO", any_spaces).with("env_config/actions", space), 1));
  EXPECT_THAT(Policy(checkpoint(analysis)).act(std::vector<float>{1, 0}).values,
              ElementsAre(5, 0, 0, 0, 6));
  EXPECT_THAT(test::text_of(analysis.dir(0) / "simulator.log"),
              testing::ContainsRegex(R"(5\..*'a': array..8, 9.*'z': 7.*6\.)"));
}

TEST_F(Python, ActionsThatAreOneChoiceOrOnlyRealsArePlain) {
  const auto acting = [](const char* space) { return Game(any_spaces, {{"actions", space}}); };
  Game lone = acting("MultiDiscrete([3])");
  EXPECT_EQ(lone.spec.actions, discrete(3));
  EXPECT_EQ(lone.step(2).reward, 1);
  EXPECT_EQ(acting("Dict(a=Box(0, 1), b=Box(2, 3))").spec.actions, continuous({0, 2}, {1, 3}));
  EXPECT_REFUSED("its actions include Text", acting("Tuple([Discrete(2), Text(4)])"));
}

TEST_F(Python, PicturesAreFoundInsideADictInFloatsAndWithChannelsFirst) {
  const auto insets_of = [](const char* space) { return observing(space).observations.insets; };
  EXPECT_THAT(insets_of("Dict(a=Discrete(3), b=Box(0, 255, (8, 8, 3), np.uint8), "
                        "c=Tuple([Box(0, 9, (2,)), Box(0, 1, (32, 40))]), d=Box(0, 255, (200, 2), "
                        "np.uint8), e=Box(0, 1, (4, 4, 2)))"),
              ElementsAre(Inset{3, {8, 8, 3}}, Inset{197, {32, 40, 1}, true}));
  for (const char* space : {"Box(0, 1, (16, 20, 3))", "Box(-1, 1, (16, 20, 3), np.float64)",
                            "Box(0, 255, (16, 20, 3), np.int64)"}) {
    EXPECT_THAT(insets_of(space), ElementsAre(Inset{0, {16, 20, 3}, true})) << space;
  }
  EXPECT_THAT(insets_of("Box(0, 255, (2, 8, 9), np.uint8)"),
              ElementsAre(Inset{0, {8, 9, 1}}, Inset{72, {8, 9, 1}}));
  EXPECT_THAT(insets_of("Box(0, 255, (2, 8, 9, 3), np.uint8)"),
              ElementsAre(Inset{0, {8, 9, 3}}, Inset{216, {8, 9, 3}}));
}

TEST_F(Python, ObservationsThatWouldBeLostInTheirSpaceAreBadInput) {
  const char* name = "own_environments:misdescribed";
  for (const char* space : {"Box(0, 255, (8, 8, 3), np.uint8)",
                            "Dict(a=Box(0, 1), b=Box(0, 255, (3, 8, 8), np.uint8))"}) {
    EXPECT_REFUSED("fractions of 1", Game(name, {{"observations", space}}));
  }
  const Game intact(name, {{"observations", "Box(0, 255, (3, 8, 8), np.uint8)"}});
  EXPECT_THAT(std::ranges::max(intact.seen), testing::AllOf(testing::Gt(0.5), testing::Le(1)));
  EXPECT_REFUSED("has 4 numbers", Game(name, {{"observations", "Box(0, 1, (2,))"}, {"size", 2}}));
  EXPECT_REFUSED("it has no observation_space", observing("None"));
}

TEST_F(Python, BoardsAndTablesAreAtMostOptionalPictures) {
  const EnvironmentSpec tables = observing(
      "Tuple([Box(0, 1, (8, 8, 3)), Box(-1, 1, (50, 20)), Box(0, 1, (19, 19, 3), np.int8), "
      "Box(0, 9, (19, 19, 3), np.uint8), Box(0, 255, (5, 2), np.uint8), MultiBinary([32, 32])])");
  EXPECT_THAT(tables.observations.insets,
              ElementsAre(Inset{0, {8, 8, 3}, true, true}, Inset{1192, {19, 19, 3}, true, true},
                          Inset{2275, {19, 19, 3}, true, true}));
  EXPECT_THAT(tables.notices, IsEmpty());
  EXPECT_THAT(observing("Box(-5, 5, (1, 5000, 1))").observations.insets, IsEmpty());
  const EnvironmentSpec unbounded = observing("Box(-np.inf, np.inf, (16, 16, 3))");
  EXPECT_THAT(unbounded.observations.insets, ElementsAre(Inset{0, {16, 16, 3}, true, true}));
  EXPECT_THAT(unbounded.notices, ElementsAre(HasSubstr("(16, 16, 3) lack a picture's bounds")));
}

}  // namespace
}  // namespace rung::rl::detail::rig
