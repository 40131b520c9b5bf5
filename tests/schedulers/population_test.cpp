#include <cmath>
#include <fstream>
#include <set>

#include "core/schedulers/mutation.hpp"
#include "rung/conformance.hpp"
#include "rung/rung.hpp"
#include "schedulers/simulated.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using testing::ElementsAre;
using Options = PopulationBasedTrainingOptions;

Options every(double iterations, bool synch = false) {
  return {.time_attr = "training_iteration", .perturbation_interval = iterations, .synch = synch};
}

/// The values that one mutation gives a key.
std::set<double> mutations_of(const Parameter& parameter, const Value& value) {
  const Options options{.hyperparam_mutations = {{"a/x", parameter}}, .resample_probability = 0};
  std::set<double> found;
  Random random(1);
  for (int i = 0; i < 30; ++i) {
    const Config child = detail::mutate({{"a/x", value}, {"a/kept", 7}}, options, {}, random);
    EXPECT_EQ(child.at("a/x").kind(), value.kind());
    EXPECT_EQ(child.get<int>("a/kept"), 7);
    found.insert(std::round(child.get<double>("a/x") * 1e6) / 1e6);
  }
  return found;
}

TEST(Mutation, KeepsBoundsAndTypes) {
  EXPECT_THAT(mutations_of(uniform(0.9, 1), 0.99), ElementsAre(0.9, 1));
  EXPECT_THAT(mutations_of(loguniform(1e-3, 1), 0.1), ElementsAre(0.08, 0.12));
  EXPECT_THAT(mutations_of(randint(1, 9), 1), ElementsAre(1, 2));
  EXPECT_THAT(mutations_of(randint(0, 999), 100), ElementsAre(80, 120));
  EXPECT_THAT(mutations_of(randint(-5, 5), 0), ElementsAre(-1, 1));
  EXPECT_THAT(mutations_of(quniform(0, 1, 0.25), 0.5), ElementsAre(0.25, 0.75));
  EXPECT_THAT(mutations_of(choice({16, 64, 256, 999}), 64), ElementsAre(16, 256));
  EXPECT_THAT(mutations_of(choice({16, 64, 256}), 16), ElementsAre(16, 64));
  EXPECT_THAT(mutations_of(choice({16, 64, 256}), 5), ElementsAre(16, 64, 256));
  EXPECT_GT(mutations_of(uniform(0, 1), 0.0).size(), 20);
}

TEST(Mutation, OfTheWholeSpaceLeavesGridsAndFollowsConditions) {
  const Space space{{"width", grid({1, 2, 3})},
                    {"kind", choice({"a", "b"})},
                    {"x", when("kind", {"a"}, uniform(0, 1))},
                    {"name", computed([](const Config& config) { return config.at("kind"); })}};
  Config config = space.grid_point(1, 0);
  Random random(1);
  std::set<std::string> kinds;
  for (int i = 0; i < 50; ++i) {
    config = detail::mutate(config, {}, space, random);
    EXPECT_TRUE(space.contains(config)) << config;
    EXPECT_EQ(config.get<int>("width"), 2);
    EXPECT_EQ(config.at("name"), config.at("kind"));
    kinds.insert(config.get<std::string>("kind"));
  }
  EXPECT_EQ(kinds.size(), 2);
}

TEST(Mutation, KeepsTheBranchesOfAChoiceApart) {
  const Space space{{"opt", choice({{{"kind", "sgd"}, {"momentum", uniform(0, 1)}},
                                    {{"kind", "adam"}, {"beta", uniform(0, 1)}}})},
                    {"nesterov", when("opt/kind", {"sgd"}, choice({true, false}))}};
  Config config = space.sample(0);
  Random random(1);
  std::set<std::string> kinds;
  for (std::uint64_t i = 0; i < 50; ++i) {
    EXPECT_EQ(detail::with_missing_drawn(config, space, {}, i), config);
    config = detail::mutate(config, {.hyperparam_mutations = space}, {}, random);
    EXPECT_TRUE(space.contains(config)) << config;
    kinds.insert(config.get<std::string>("opt/kind"));
  }
  EXPECT_EQ(kinds.size(), 2);
}

TEST(Population, EndsOnFlatFallingAndBrokenCurvesWithFewSlots) {
  const std::vector<Score> scores{
      [](const TrialInfo& /*trial*/, std::int64_t /*iteration*/) { return 1.0; },
      [](const TrialInfo& /*trial*/, std::int64_t at) { return -static_cast<double>(at); },
      [](const TrialInfo& trial, std::int64_t /*at*/) { return trial.id == 0 ? std::nan("") : 1; }};
  for (const Score& score : scores) {
    for (const auto& [workers, size] : {std::pair(1, 4), std::pair(2, 8), std::pair(3, 16)}) {
      const auto lengths =
          lengths_of(simulated({.space = {{"x", uniform(0, 1)}},
                                .num_samples = size,
                                .scheduler = PopulationBasedTraining(every(2)),
                                .stop = {.at_least = {{"training_iteration", 10}}}},
                               score, workers));
      EXPECT_THAT(lengths, testing::Each(testing::Le(30)));
    }
  }
}

TEST(Population, SaysWhyItHadNoEffectAndRefusesToBeUnlimited) {
  const auto warnings_with = [](const Options& options, std::optional<std::int64_t> size) {
    Study study({.space = {{"x", uniform(0, 1)}},
                 .objective = minimize("loss"),
                 .num_samples = size,
                 .scheduler = PopulationBasedTraining(options)});
    while (const std::optional<Assignment> trial = study.ask()) {
      study.report(trial->id, {{"loss", 2}});
      study.report(trial->id, {{"loss", trial->config.get<double>("x")}});
      study.tell(trial->id);
    }
    return study.finish().warnings();
  };
  EXPECT_THAT(warnings_with({}, 4), ElementsAre(testing::HasSubstr("first check")));
  EXPECT_THAT(warnings_with(every(1), 4), ElementsAre(testing::HasSubstr("can_pause")));
  EXPECT_REFUSED("limited num_samples", warnings_with({}, std::nullopt));
}

TEST(Population, Conforms) {
  for (const Options& options :
       {every(3), every(3, true),
        Options{.perturbation_interval = 2.5, .hyperparam_mutations = {{"new", uniform(0, 1)}}}}) {
    const ConformanceReport report =
        check_scheduler(PopulationBasedTraining(options), {.num_samples = 10, .steps = 14});
    EXPECT_TRUE(report.passed()) << report;
  }
}

TEST(Population, NanNeverDonatesAndNothingHappensDuringTheBurnIn) {
  for (const bool synch : {false, true}) {
    Options options = every(2, synch);
    options.burn_in_period = 6;
    options.quantile_fraction = 0.5;
    options.custom_explore_fn = [](const Config& config, Random& /*random*/) {
      return config.with("explored", true);
    };
    const auto score = [](const TrialInfo& trial, std::int64_t /*iteration*/) {
      return trial.id == 1 ? 0 : std::nan("");
    };
    const auto trials = trials_of(simulated({.num_samples = 4,
                                             .scheduler = PopulationBasedTraining(options),
                                             .stop = {.at_least = {{"training_iteration", 20}}},
                                             .checkpoints = {.keep = 1}},
                                            score, 4));
    EXPECT_THAT(trials[1].restarts, testing::IsEmpty());
    EXPECT_TRUE(trials[0].config.contains("explored"));
    for (const Restart& restart : trials[0].restarts) {
      EXPECT_EQ(restart.donor, 1);
      EXPECT_GE(restart.iteration, 6);
    }
    for (const TrialInfo& trial : trials) {
      EXPECT_LE(trial.checkpoints.size(), 2) << "a pin was left";
    }
  }
}

/// Gains most in a step if `rate` is the step's number, which no fixed config can be.
struct Chaser {
  void step(const Config& config) {
    height += std::exp(-std::abs(std::log(config.get<double>("rate") / ++steps)));
  }

  double steps = 0;
  double height = 0;
};

class SavingChaser : public Trainable {
 public:
  void setup(const Config& config) override { config_ = config; }
  Result step() override {
    state_.step(config_);
    return {{"height", state_.height}};
  }
  void save(const std::filesystem::path& dir) override {
    std::ofstream(dir / "state") << Value(state_.steps) << ' ' << Value(state_.height);
  }
  void restore(const std::filesystem::path& dir) override {
    std::ifstream(dir / "state") >> state_.steps >> state_.height;
  }

 private:
  Config config_;
  Chaser state_;
};

/// Training along the best trial's lineage gives its result, which beats any fixed rate.
void expect_a_schedule(const Analysis& analysis) {
  Chaser again;
  std::set<TrialId> trials;
  for (const Ancestor& ancestor : analysis.lineage(analysis.best().id)) {
    EXPECT_EQ(ancestor.from_iteration, static_cast<std::int64_t>(again.steps));
    for (std::int64_t i = ancestor.from_iteration; i < ancestor.to_iteration; ++i) {
      again.step(ancestor.config);
    }
    trials.insert(ancestor.trial);
  }
  EXPECT_EQ(again.steps, 40);
  EXPECT_DOUBLE_EQ(again.height, analysis.best().last_result.get<double>("height"));
  // The best fixed rate, 24, gets 24.6.
  EXPECT_GT(again.height, 26);
  EXPECT_GT(trials.size(), 2);
}

TEST(Population, FindsAScheduleThatIsReadBackFromTheStore) {
  for (const bool synch : {false, true}) {
    const test::QuickDir dir;
    run({.trainable = trainable<SavingChaser>(),
         .space = {{"rate", loguniform(1, 50)}},
         .objective = maximize("height"),
         .num_samples = 12,
         .scheduler = PopulationBasedTraining(every(3, synch)),
         .stop = {.at_least = {{"training_iteration", 40}}},
         .checkpoints = {.keep = 1},
         .storage = {.local_dir = dir.path()},
         .execution = {.max_concurrent = 1}});
    expect_a_schedule(Analysis::open(dir.path() / "default"));
  }
}

TEST(Population, HasTheHostOfAStudyCopyTheState) {
  for (const bool synch : {false, true}) {
    Study study({.space = {{"rate", loguniform(1, 50)}},
                 .objective = maximize("height"),
                 .num_samples = 12,
                 .scheduler = PopulationBasedTraining(every(3, synch)),
                 .stop = {.at_least = {{"training_iteration", 40}}},
                 .can_pause = true});
    std::map<TrialId, Chaser> states;
    while (const std::optional<Assignment> trial = study.ask()) {
      Chaser& state = states[trial->id];
      if (trial->restart) {
        state = states.at(trial->restart->donor.value());
      }
      Decision decision = Decision::Continue;
      while (decision == Decision::Continue) {
        state.step(trial->config);
        decision = study.report(trial->id, {{"height", state.height}});
      }
      if (decision == Decision::Stop) {
        study.tell(trial->id);
      }
    }
    expect_a_schedule(study.finish());
  }
}

TEST(Population, DrawsWhatANewTrialLacks) {
  Options options = every(5);
  options.hyperparam_mutations = {{"given", uniform(5, 6)}, {"lacking", uniform(1, 2)}};
  const auto trials = trials_of(simulated({.space = {{"given", 0}},
                                           .scheduler = PopulationBasedTraining(options),
                                           .stop = {.at_least = {{"training_iteration", 1}}}},
                                          [](const TrialInfo& trial, std::int64_t /*iteration*/) {
                                            return trial.config.get<double>("lacking");
                                          }));
  EXPECT_GE(trials[0].last_result.get<double>("score"), 1);
  EXPECT_EQ(trials[0].config.get<int>("given"), 0);
}

TEST(Population, RefusesWhatCannotWork) {
  EXPECT_REFUSED("nothing to mutate", Study({.space = {{"a", grid({1, 2})}},
                                             .objective = minimize("loss"),
                                             .scheduler = PopulationBasedTraining()}));
  EXPECT_REFUSED("quantile_fraction", PopulationBasedTraining({.quantile_fraction = 0.6}));
  EXPECT_REFUSED("perturbation_factors", PopulationBasedTraining({.perturbation_factors = {}}));
}

}  // namespace
}  // namespace rung::rig
