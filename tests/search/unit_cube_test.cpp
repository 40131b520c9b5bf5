#include "core/searchers/unit_cube.hpp"

#include <set>

#include "rung/conformance.hpp"
#include "search/rig.hpp"

namespace rung::detail {
namespace {

using testing::ElementsAre;

Space every_kind() {
  return {{"a", uniform(-1, 1)},
          {"b", qloguniform(0.01, 1, 0.01)},
          {"c", lograndint(1, 1000)},
          {"d", qrandn(3, 2, 0.5)},
          {"e", randn(0, 1e-3)},
          {"f", qrandint(4, 4)},
          {"layers", list({randint(1, 4), grid({8, 16})})},
          {"model", choice({{{"kind", "tree"}, {"depth", randint(1, 9)}},
                            {{"kind", "net"}, {"lr", loguniform(1e-5, 1)}},
                            uniform(0, 1),
                            uniform(5, 6)})},
          {"decay", when("model/kind", {"net"}, uniform(0, 1))},
          {"twice", computed([](const Config& config) { return 2 * config.get<int>("c"); })}};
}

TEST(Locating, UndoesBuild) {
  const Space space = every_kind();
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Config config = space.sample(seed);
    const std::vector<std::optional<double>> found = space.locate(config);
    std::ptrdiff_t asked = 0;
    const auto choose = [&](const Dimension& dimension) {
      ++asked;
      return found[dimension.index].value();
    };
    EXPECT_EQ(space.build(choose), config);
    EXPECT_EQ(std::ranges::count(found, std::optional<double>()), std::ssize(found) - asked)
        << config;
  }
}

TEST(Locating, TakesWhatItCanFromAForeignConfig) {
  const Space space{
      {"a", uniform(0, 1)}, {"b", choice({"x", "y"})}, {"c", uniform(0, 1)}, {"d", uniform(0, 1)}};
  EXPECT_THAT(space.locate({{"a", 7}, {"b", "z"}, {"c", "text"}, {"other", 1}}),
              ElementsAre(7, std::nullopt, std::nullopt, std::nullopt));
}

TEST(UnitCube, GivesConfigsOfTheSpaceAndFindsThemAgain) {
  const UnitCube cube(every_kind(), 0);
  Random random(1);
  for (int i = 0; i < 300; ++i) {
    Point point = cube.draw(random);
    for (std::size_t axis = 0; i % 3 == 0 && axis < cube.size(); ++axis) {
      point[axis] = cube.axes()[axis].is_choice() ? point[axis] : 3 * std::round(point[axis]) - 1;
    }
    cube.settle(point, 0);
    const Config config = cube.build(point, 0);
    EXPECT_TRUE(cube.space().contains(config)) << config;
    EXPECT_EQ(config.get<double>("a") == 1, point[0] == 1);
    EXPECT_THAT(cube.locate(config),
                testing::Pointwise(testing::NanSensitiveDoubleNear(1e-5), point));
  }
}

TEST(UnitCube, GivesBoundsAsTheyWereWritten) {
  for (const Distribution& range :
       {uniform(0, 1), uniform(-0.3, 0.1), uniform(0.1, 0.7), loguniform(1e-4, 1e-1),
        loguniform(3e-7, 0.3), loguniform(0.01, 1000), quniform(1.0 / 3, 4.0 / 3, 1.0 / 3),
        quniform(0, 1, 0.3333333333), qloguniform(0.001, 0.7, 0.001), lograndint(3, 1000)}) {
    const UnitCube cube({{"x", range}}, 0);
    const auto at = [&](double place) { return cube.build({place}, 0).get<double>("x"); };
    for (const double off : {-0.5, 0.0, 2e-16}) {
      EXPECT_EQ(at(off), range.low()) << range.to_value();
      EXPECT_EQ(at(1 - off), range.high()) << range.to_value();
    }
    // So does a user's own searcher, which works on its own scale.
    for (const double bound : {range.low(), range.high()}) {
      const double missed = bound > 0 ? std::exp(std::log(bound)) : bound + 5e-17;
      EXPECT_EQ(range.nearest(missed).as<double>(), bound) << range.to_value();
    }
  }
}

TEST(Sobol, PutsOnePointInEachCellAndFollowsTheSeed) {
  const auto cells = [](std::uint64_t seed) {
    const Space space{{"a", uniform(0, 8)}, {"b", uniform(0, 8)}, {"c", randint(0, 64)}};
    const Analysis analysis = rig::search(
        {.space = space, .num_samples = 64, .searcher = SobolSearch(), .seed = seed}, rig::bowl);
    std::set<int> squares;
    std::set<int> integers;
    for (const TrialInfo& trial : analysis.trials()) {
      squares.insert(8 * static_cast<int>(trial.config.get<double>("a")) +
                     static_cast<int>(trial.config.get<double>("b")));
      integers.insert(trial.config.get<int>("c"));
    }
    EXPECT_EQ(squares.size(), 64);
    EXPECT_EQ(integers.size(), 64);
    return analysis.trial(0).config;
  };
  EXPECT_NE(cells(1), cells(2));
}

TEST(Sobol, Conforms) {
  const ConformanceReport report = check_searcher(SobolSearch());
  EXPECT_TRUE(report.passed()) << report;
}

}  // namespace
}  // namespace rung::detail
