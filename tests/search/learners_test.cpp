// What all the searchers that learn do.

#include <deque>
#include <set>

#include "rung/conformance.hpp"
#include "search/rig.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

class Learner : public testing::TestWithParam<std::string> {
 protected:
  static AnySearcher searcher(bool never_repeat = false, const std::string& time_attr = {}) {
    if (GetParam() == "tpe") {
      return Tpe({.never_repeat = never_repeat, .time_attr = time_attr});
    }
    if (GetParam() == "gp") {
      return GaussianProcess({.never_repeat = never_repeat, .time_attr = time_attr});
    }
    if (GetParam() == "auto") {
      return AutoSearch({.never_repeat = never_repeat, .time_attr = time_attr});
    }
    return CmaEs({.never_repeat = never_repeat, .time_attr = time_attr});
  }

  /// The Gaussian process needs far fewer, and takes longer over each.
  static bool is_gp() { return GetParam() == "gp" || GetParam() == "auto"; }
  static std::int64_t trials() { return is_gp() ? 36 : 160; }
};

TEST_P(Learner, Conforms) {
  const ConformanceReport report =
      check_searcher(searcher(GetParam() == "tpe"), {.num_samples = is_gp() ? 13 : 24, .steps = 4});
  EXPECT_TRUE(report.passed()) << report;
}

TEST_P(Learner, DoesFarBetterThanChance) {
  StudyOptions options{.space = floats(3), .num_samples = trials(), .searcher = RandomSearch()};
  const double by_chance = mean_best_loss(options, bowl);
  options.searcher = searcher();
  EXPECT_LT(mean_best_loss(options, bowl), by_chance / 10);
}

TEST_P(Learner, FindsTheRightBranchOfAConditionalSpace) {
  const Space space{{"kind", choice({"a", "b", "c"})},
                    {"depth", randint(1, 9)},
                    {"lr", when("kind", {"b"}, loguniform(1e-5, 1))},
                    {"other", when("kind", {"a"}, uniform(0, 1))}};
  const auto loss = [](const Config& config) {
    const double own = config.contains("lr")
                           ? std::abs(std::log10(config.get<double>("lr")) + 3) / 2
                           : 2 + config.get_or("other", 1.0);
    return own + std::abs(config.get<double>("depth") - 6) / 4;
  };
  EXPECT_LT(mean_best_loss({.space = space, .num_samples = trials(), .searcher = searcher()}, loss),
            0.03);
}

TEST_P(Learner, KeepsAwayFromFailuresAndNan) {
  for (const bool fails : {false, true}) {
    const auto is_bad = [](const Config& config) { return config.get<double>("x0") < 0; };
    Study study({.space = floats(2),
                 .objective = maximize("gain"),
                 .num_samples = trials(),
                 .searcher = searcher()});
    while (const std::optional<Assignment> trial = study.ask()) {
      if (is_bad(trial->config) && fails) {
        study.report(trial->id, {{"gain", 1000}});
        study.fail(trial->id, "it broke");
      } else {
        study.tell(trial->id, is_bad(trial->config) ? std::nan("") : -bowl(trial->config));
      }
    }
    EXPECT_LT(late_share(study.finish(), is_bad), 0.15) << fails;
  }
}

TEST_P(Learner, KeepsToAConstraint) {
  Study study({.space = floats(2),
               .objective = minimize("loss"),
               .constraints = {at_most("size", 0)},
               .num_samples = 2 * trials(),
               .searcher = searcher()});
  while (const std::optional<Assignment> trial = study.ask()) {
    study.tell(trial->id, {{"loss", bowl(trial->config)}, {"size", trial->config.at("x0")}});
  }
  const Analysis analysis = study.finish();
  EXPECT_THAT(best_loss(analysis), testing::AllOf(testing::Ge(2.25), testing::Lt(3)));
  EXPECT_LT(late_share(analysis, [](const Config& config) { return config.get<double>("x0") > 1; }),
            0.15);
}

TEST_P(Learner, NeverRepeatsAndEndsWithAFiniteSpace) {
  const Space space{{"kind", choice({"a", "b", "b"})},
                    {"n", qrandint(0, 8, 2)},
                    {"step", when("kind", {"a"}, quniform(0.1, 0.4, 0.1))}};
  Study study({.space = space,
               .objective = minimize("loss"),
               .searcher = searcher(true),
               .points_to_evaluate = {{{"kind", "b"}, {"n", 4}}}});
  std::multiset<std::string> given;
  std::optional<Assignment> pending;
  while (std::optional<Assignment> trial = given.size() < 99 ? study.ask() : std::nullopt) {
    given.insert(to_string(trial->config.to_value()));
    if (std::swap(trial, pending); trial) {
      study.tell(trial->id, trial->config.get<double>("n"));
    }
  }
  EXPECT_EQ(given.size(), 5 * 4 + 5);
  EXPECT_EQ(std::set(given.begin(), given.end()).size(), given.size());
  EXPECT_TRUE(study.is_exhausted());
}

TEST_P(Learner, RepeatsOnlyOnceAFiniteSpaceIsUsedUp) {
  const Space space{{"kind", choice({"a", "b"})},
                    {"n", lograndint(1, 7)},
                    {"step", when("kind", {"a"}, qloguniform(0.1, 0.4, 0.1))}};
  constexpr std::size_t size = 6 * 4 + 6;
  for (const std::size_t workers : {1U, 7U}) {
    Study study({.space = space,
                 .objective = minimize("loss"),
                 .num_samples = size + 5,
                 .searcher = searcher()});
    std::vector<std::string> given;
    std::deque<Assignment> running;
    while (std::optional<Assignment> trial = study.ask()) {
      given.push_back(to_string(trial->config.to_value()));
      running.push_back(std::move(*trial));
      if (running.size() == workers) {
        study.tell(running.front().id, running.front().config.get<double>("n"));
        running.pop_front();
      }
    }
    ASSERT_EQ(given.size(), size + 5);
    EXPECT_EQ(std::set(given.begin(), given.begin() + size).size(), size);
  }
}

TEST_P(Learner, DoesNotComeBackToACornerThatIsBest) {
  const Space space{{"a", uniform(0, 1)}, {"b", loguniform(1e-4, 1e-1)}};
  const auto place = [](const Config& config) {
    return std::pair(config.get<double>("a"), -std::log10(10 * config.get<double>("b")) / 3);
  };
  const Analysis analysis =
      search({.space = space, .num_samples = trials(), .searcher = searcher()},
             [&](const Config& config) { return place(config).first + place(config).second; });
  double nearest = HUGE_VAL;
  for (const TrialInfo& one : analysis.trials()) {
    for (const TrialInfo& other :
         std::span(analysis.trials()).first(static_cast<std::size_t>(one.id))) {
      nearest =
          std::min(nearest, std::hypot(place(one.config).first - place(other.config).first,
                                       place(one.config).second - place(other.config).second));
    }
  }
  EXPECT_GT(nearest, 1e-8);
  // The mirrored kernels of TPE never land on a bound.
  if (GetParam() != "tpe") {
    EXPECT_EQ(analysis.best().config, (Config{{"a", 0.0}, {"b", 0.1}}));
  }
}

TEST_P(Learner, RunsAPastTrialAgainOnlyIfItsConstantsDiffer) {
  const auto over = [](const char* data) { return Space{{"n", randint(0, 5)}, {"data", data}}; };
  const auto loss = [](const Config& config) { return config.get<double>("n"); };
  const Analysis past =
      search({.space = over("a"), .num_samples = 3, .searcher = searcher()}, loss);
  const auto trials_on = [&](const char* data) {
    return search({.space = over(data), .searcher = searcher(true), .warm_start = past.trials()},
                  loss)
        .trials()
        .size();
  };
  EXPECT_EQ(trials_on("a"), 2);
  EXPECT_EQ(trials_on("b"), 5);
}

TEST_P(Learner, SeesPastPenalties) {
  const std::vector<Loss> penalties{[](const Config& /*config*/) { return 1e308; },
                                    [](const Config& /*config*/) { return 1e6; },
                                    [](const Config& config) { return 1e12 * (1 + bowl(config)); },
                                    [](const Config& /*config*/) { return -HUGE_VAL; }};
  for (const Loss& penalty : penalties) {
    const auto loss = [&](const Config& config) {
      return config.get<double>("x0") < -0.5 ? penalty(config) : bowl(config) - 100;
    };
    const Analysis analysis =
        search({.space = floats(2), .num_samples = trials(), .searcher = searcher()}, loss);
    double nearest = HUGE_VAL;
    for (const TrialInfo& trial : analysis.trials()) {
      nearest = std::min(nearest, bowl(trial.config));
    }
    EXPECT_LT(nearest, 0.02) << penalty({{"x0", 0}});
  }
}

TEST_P(Learner, KeepsExploringWhileAllResultsTie) {
  const Analysis analysis = search({.space = floats(2), .num_samples = 200, .searcher = searcher()},
                                   [](const Config& /*config*/) { return 0.5; });
  for (const char* key : {"x0", "x1"}) {
    for (const double side : {-1, 1}) {
      EXPECT_GT(
          late_share(analysis,
                     [&](const Config& config) { return side * config.get<double>(key) > 2; }),
          0.05);
    }
  }
}

TEST_P(Learner, TakesItsTimeAxisFromTheSchedulerUnlessItHasOne) {
  // Those on the right went further in `epoch`, and those on the left in `training_iteration`.
  const auto side_taken = [](const AnySearcher& any, const std::string& schedulers) {
    const std::unique_ptr<Searcher> made = any.make();
    made->setup({.space = floats(1), .objective = minimize("loss"), .time_attr = schedulers});
    for (int i = 0; i < 20; ++i) {
      made->on_past_trial({{"x0", i / 2.0 - 4.75}},
                          {{"loss", 1}, {"epoch", i + 1}, {"training_iteration", 20 - i}},
                          StopReason::Scheduler);
    }
    double sum = 0;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      sum += made->suggest({.seed = seed}).config.get<double>("x0");
    }
    return sum / 8;
  };
  EXPECT_GT(side_taken(searcher(), "epoch"), 2);
  EXPECT_LT(side_taken(searcher(), "training_iteration"), -2);
  EXPECT_GT(side_taken(searcher(false, "epoch"), "training_iteration"), 2);
  EXPECT_EQ(Config(searcher().make()->settings()).at("time_attr"), "training_iteration");
}

TEST_P(Learner, CopesWithNothingToChooseAndNothingToLearn) {
  const auto flat = [](const Config& /*config*/) { return 1e308; };
  EXPECT_EQ(search({.space = {{"a", 1}}, .searcher = searcher(true)}, flat).trials().size(), 1);
  EXPECT_EQ(
      search({.space = {{"a", choice({1, 2})}}, .num_samples = 14, .searcher = searcher()}, flat)
          .trials()
          .size(),
      14);
  const auto extreme = [](const Config& config) {
    return std::copysign(1e308, config.get<double>("x0"));
  };
  EXPECT_EQ(
      best_loss(search({.space = floats(2), .num_samples = 14, .searcher = searcher()}, extreme)),
      -1e308);
}

TEST_P(Learner, StartsFromAnEarlierExperimentAndResumesWithoutIt) {
  // Over another space, with a parameter that is gone.
  const Space before{{"x0", uniform(-9, 9)}, {"x1", uniform(-9, 9)}, {"gone", 1.5}};
  const Analysis earlier = search({.space = before, .num_samples = 100, .searcher = Tpe()}, bowl);
  StudyOptions options{.space = floats(2, -5, 15),
                       .num_samples = 6,
                       .searcher = searcher(),
                       .warm_start = earlier.trials()};
  const auto mean_loss = [](const Analysis& analysis) {
    double sum = 0;
    for (const TrialInfo& trial : analysis.trials()) {
      sum += std::sqrt(bowl(trial.config));
    }
    return sum / 6;
  };
  const Analysis warm = search(options, bowl);
  EXPECT_EQ(warm.trials().size(), 6);
  StudyOptions cold = options;
  cold.warm_start.clear();
  // Knowing the best already, `auto` spends some of its trials on the part of the space that is
  // new.
  if (GetParam() != "auto") {
    EXPECT_LT(mean_loss(warm), 0.75 * mean_loss(search(cold, bowl)));
  }
  EXPECT_LT(best_loss(warm), GetParam() == "cmaes" ? 9 : 0.5);

  const test::QuickDir dir;
  options.storage = cold.storage = {.local_dir = dir.path(), .resume = true};
  options.num_samples = 2;
  search(options, bowl);
  EXPECT_EQ(search(cold, bowl).trial(5).config, warm.trial(5).config);
}

TEST_P(Learner, UsesUpWhatIsAllowedAndNothingElse) {
  const Space space = Space{{"a", randint(0, 5)}, {"b", choice({4, 1, 2, 8})}}.forbid(
      [](const Config& c) { return c.get<int>("a") * c.get<int>("b") > 4; });
  // The best lie in the forbidden corner.
  const Analysis analysis =
      search({.space = space, .searcher = searcher(true)},
             [](const Config& c) { return -c.get<int>("a") * c.get<int>("b"); });
  std::set<std::string> tried;
  for (const TrialInfo& trial : analysis.trials()) {
    EXPECT_TRUE(space.allows(trial.config)) << trial.config;
    tried.insert(to_string(trial.config.to_value()));
  }
  EXPECT_EQ(analysis.trials().size(), 4 + 3 + 2 + 1 + 1);
  EXPECT_EQ(tried.size(), analysis.trials().size());
}

TEST_P(Learner, TakesAChoiceOfNumbersInItsOrder) {
  // 1, 2, 4 and so on, shuffled.
  std::vector<double> powers;
  powers.reserve(31);
  for (int i = 0; i < 31; ++i) {
    powers.push_back(std::ldexp(1.0, i * 12 % 31));
  }
  const auto loss = [](const Config& c) {
    return std::abs(std::log2(c.get<double>("a")) - 20) +
           std::abs(std::log2(c.get<double>("b")) - 7);
  };
  const Space space{{"a", choice(powers)}, {"b", choice(powers)}};
  EXPECT_LT(mean_best_loss({.space = space, .num_samples = trials(), .searcher = searcher()}, loss),
            0.4);
}

TEST_P(Learner, NeedsAnObjective) {
  EXPECT_REFUSED("needs an objective", Study({.space = floats(1), .searcher = searcher()}));
}

INSTANTIATE_TEST_SUITE_P(, Learner, testing::Values("tpe", "gp", "cmaes", "auto"),
                         [](const auto& name) { return name.param; });

TEST(Learners, RefuseWhatTheyCannotDo) {
  EXPECT_REFUSED("use auto or tpe for several", Study({.objective = minimize("a"),
                                                       .other_objectives = {minimize("b")},
                                                       .searcher = GaussianProcess()}));
  EXPECT_REFUSED("learns nothing",
                 Study({.searcher = RandomSearch(), .warm_start = std::vector<TrialInfo>(1)}));
  EXPECT_REFUSED("gamma", Tpe({.gamma = 1}));
  EXPECT_REFUSED("max_points", GaussianProcess({.max_points = 2}));
  EXPECT_REFUSED("population", CmaEs({.population = 1}));
}

/// The mean distance from each of eight trials that are asked for at once to the nearest other.
double spacing(const AnySearcher& searcher, bool is_told_of_them) {
  const std::unique_ptr<Searcher> made = searcher.make();
  made->setup({.space = floats(2), .objective = minimize("loss")});
  std::vector<Config> batch;
  for (TrialId trial = 0; trial < 22; ++trial) {
    const Suggestion next =
        made->suggest({.trial = trial, .index = trial, .seed = static_cast<std::uint64_t>(trial)});
    if (trial < 14 || is_told_of_them) {
      made->on_trial_add(trial, next.config, next.note);
    }
    if (trial < 14) {
      made->on_trial_end(trial, {{"loss", std::sin(bowl(next.config) / 9)}}, StopReason::Completed);
    } else {
      batch.push_back(next.config);
    }
  }
  double sum = 0;
  for (const Config& one : batch) {
    double nearest = HUGE_VAL;
    for (const Config& other : batch) {
      const auto apart = [&](const char* key) {
        return one.get<double>(key) - other.get<double>(key);
      };
      nearest = &one == &other ? nearest : std::min(nearest, std::hypot(apart("x0"), apart("x1")));
    }
    sum += nearest;
  }
  return sum / 8;
}

TEST(Learners, KeepClearOfPendingTrials) {
  EXPECT_GT(spacing(Tpe({.n_candidates = 200}), true),
            2 * spacing(Tpe({.n_candidates = 200}), false));
  EXPECT_GT(spacing(GaussianProcess(), true), 2 * spacing(GaussianProcess(), false));
}

TEST(Learners, FollowATrialThatIsStillRunningOnceOthersAreStoppedEarly) {
  for (const AnySearcher& any :
       {AnySearcher(Tpe()), AnySearcher(GaussianProcess()), AnySearcher(AutoSearch())}) {
    const std::unique_ptr<Searcher> made = any.make();
    made->setup({.space = floats(1), .objective = minimize("loss")});
    // Those on the left look best, but were stopped. The last two are still running.
    for (TrialId trial = 0; trial < 12; ++trial) {
      const auto place = static_cast<double>(trial);
      made->on_trial_add(trial, {{"x0", 0.8 * place - 4.5}}, {});
      const Result result{{"loss", place}, {"training_iteration", trial < 10 ? 1 : 8}};
      made->on_result(trial, result);
      if (trial < 10) {
        made->on_trial_end(trial, result, StopReason::Scheduler);
      }
    }
    double sum = 0;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      sum += made->suggest({.seed = seed}).config.get<double>("x0");
    }
    EXPECT_GT(sum / 8, 2) << made->name();
  }
}

TEST(GaussianProcess, GoesOnImprovingBeyondThePointsThatItHolds) {
  const auto after = [](std::int64_t trials) {
    return best_loss(search({.space = floats(6),
                             .num_samples = trials,
                             .searcher = GaussianProcess({.max_points = 16})},
                            bowl));
  };
  EXPECT_LT(after(80), after(20) / 10);
}

TEST(GaussianProcess, DoesNotSpendAHalvingBudgetOnOneConfig) {
  Study study({.space = {{"rate", loguniform(0.01, 1)}, {"decay", uniform(0, 1)}},
               .objective = minimize("loss"),
               .num_samples = 60,
               .scheduler = AsyncHyperBand({.max_t = 64}),
               .searcher = GaussianProcess()});
  int steps = 0;
  while (const std::optional<Assignment> trial = study.ask()) {
    const auto rate = trial->config.get<double>("rate");
    const double overfitting = 0.005 * (2 - trial->config.get<double>("decay"));
    Decision decision = Decision::Continue;
    for (int step = 1; decision == Decision::Continue; ++step, ++steps) {
      decision = study.report(
          trial->id, {{"loss", 0.5 * std::exp(-2 * rate * step) + overfitting * rate * step}});
    }
    study.tell(trial->id);
  }
  EXPECT_LT(steps, 60 * 64 / 4);
}

TEST(CmaEs, LearnsARotatedValley) {
  const auto valley = [](const Config& config) {
    const auto x = [&](const char* key) { return config.get<double>(key) - 1; };
    return std::pow(x("x0") + x("x1") + x("x2"), 2) +
           1e4 * (std::pow(x("x0") - x("x1"), 2) + std::pow(x("x1") - x("x2"), 2));
  };
  EXPECT_LT(
      best_loss(search({.space = floats(3), .num_samples = 1000, .searcher = CmaEs()}, valley)),
      1e-8);
}

TEST(CmaEs, StartsAgainOnceItHasConverged) {
  const Analysis analysis =
      search({.space = floats(1), .num_samples = 600, .searcher = CmaEs()}, bowl);
  EXPECT_LT(best_loss(analysis), 1e-12);
  EXPECT_GT(late_share(analysis, [](const Config& config) { return bowl(config) > 0.01; }), 0.02);
}

}  // namespace
}  // namespace rung::rig
