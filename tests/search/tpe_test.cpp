#include <bit>

#include "search/rig.hpp"

namespace rung::rig {
namespace {

/// Losses rise with time, so a model that took early stops at face value would chase them.
double best_under(const AnyScheduler& scheduler, const AnySearcher& searcher) {
  double sum = 0;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Study study({.space = floats(3),
                 .objective = minimize("loss"),
                 .num_samples = 120,
                 .scheduler = scheduler,
                 .searcher = searcher,
                 .seed = seed});
    double best = HUGE_VAL;
    while (const std::optional<Assignment> trial = study.ask()) {
      best = std::min(best, bowl(trial->config));
      Decision decision = Decision::Continue;
      for (std::int64_t step = trial->step; decision == Decision::Continue; ++step) {
        decision = study.report(
            trial->id, {{"loss", bowl(trial->config) + 100.0 * static_cast<double>(step)}});
      }
      if (decision == Decision::Stop) {
        study.tell(trial->id);
      }
    }
    sum += best;
  }
  return sum / 3;
}

TEST(Tpe, LearnsFromTrialsThatAreStoppedOrPausedEarly) {
  const std::vector<AnyScheduler> schedulers{
      AsyncHyperBand({.max_t = 9, .reduction_factor = 3}),
      PromotingHyperBand({.max_t = 9, .reduction_factor = 3}), HyperBand({.max_t = 9})};
  for (const AnyScheduler& scheduler : schedulers) {
    EXPECT_LT(best_under(scheduler, Tpe()), best_under(scheduler, RandomSearch()) / 5)
        << scheduler.make()->name();
  }
}

/// The area that the front beats, up to (1, 1), on Zitzler, Deb and Thiele's first problem.
double hypervolume(const AnySearcher& searcher) {
  Study study({.space = floats(4, 0, 1),
               .objective = minimize("f"),
               .other_objectives = {maximize("minus_g")},
               .num_samples = 300,
               .searcher = searcher});
  while (const std::optional<Assignment> trial = study.ask()) {
    const auto x = [&](const char* key) { return trial->config.get<double>(key); };
    const double far = 1 + 3 * (x("x1") + x("x2") + x("x3"));
    study.tell(trial->id, {{"f", x("x0")}, {"minus_g", std::sqrt(x("x0") * far) - far}});
  }
  const Analysis analysis = study.finish();
  double area = 0;
  double ceiling = 1;
  for (const TrialId id : analysis.pareto_front()) {
    const Result& result = analysis.trial(id).last_result;
    const double g = std::min(-result.get<double>("minus_g"), ceiling);
    area += (1 - result.get<double>("f")) * (std::exchange(ceiling, g) - g);
  }
  return area;
}

TEST(Tpe, SpreadsAlongAParetoFront) {
  // The true front has 2/3.
  EXPECT_GT(hypervolume(Tpe()), 0.55);
  EXPECT_LT(hypervolume(RandomSearch()), 0.3);
}

TEST(Tpe, LeavesAValleyAmongSteps) {
  // Powers of two are good, as for block sizes, so each number has a valley at 4, 8, 16 and 32.
  const auto loss = [](const Config& config) {
    double sum = 0;
    for (const Field& field : config.to_value().fields()) {
      const auto size = field.value.as<unsigned>();
      sum += (std::has_single_bit(size) ? 0 : 1) + std::abs(std::log2(size) - 3) / 4;
    }
    return sum;
  };
  const Distribution size = randint(3, 34);
  StudyOptions options{.space = {{"a", size}, {"b", size}, {"c", size}, {"d", size}},
                       .num_samples = 200,
                       .searcher = RandomSearch()};
  const double by_chance = mean_best_loss(options, loss);
  options.searcher = Tpe();
  EXPECT_LT(mean_best_loss(options, loss), by_chance / 2);
}

TEST(Tpe, FollowsParametersThatMatterOnlyTogether) {
  const auto ridge = [](const Config& config) {
    return config.at("a") == config.at("b") ? 0.0 : 1.0;
  };
  const Space space{{"a", choice({1, 2, 3, 4, 5, 6})}, {"b", choice({1, 2, 3, 4, 5, 6})}};
  const Analysis analysis = search({.space = space, .num_samples = 80, .searcher = Tpe()}, ridge);
  EXPECT_GT(late_share(analysis, [&](const Config& config) { return ridge(config) == 0; }), 0.4);
}

}  // namespace
}  // namespace rung::rig
