// Every built-in scheduler with every built-in searcher, on the simulated clock.

#include <gtest/gtest.h>

#include <iostream>

#include "engine/auditor.hpp"
#include "faults/campaign.hpp"
#include "rung/rung.hpp"
#include "tools/conformance/made_up_trials.hpp"

namespace rung::test {
namespace {

std::vector<AnyScheduler> all_schedulers() {
  const auto population = [](bool synch) {
    return PopulationBasedTraining({.time_attr = "training_iteration",
                                    .perturbation_interval = 2,
                                    .hyperparam_mutations = {{"lr", loguniform(1e-4, 1e-1)}},
                                    .synch = synch});
  };
  const auto median = [](bool hard_stop) {
    return MedianStopping({.grace_period = 1, .min_samples_required = 2, .hard_stop = hard_stop});
  };
  return {Fifo(),
          AsyncHyperBand({.max_t = 8, .reduction_factor = 2, .brackets = 2}),
          PromotingHyperBand({.max_t = 8, .reduction_factor = 2}),
          HyperBand({.max_t = 8, .reduction_factor = 2}),
          median(true),
          median(false),
          population(false),
          population(true)};
}

std::vector<AnySearcher> all_searchers() {
  return {GridSearch(),
          RandomSearch(),
          SobolSearch(),
          Tpe({.n_initial_points = 3}),
          GaussianProcess({.n_initial_points = 6}),
          CmaEs({.population = 4})};
}

detail::Scenario troubled_run(const AnyScheduler& scheduler, const AnySearcher& searcher,
                              Random& random) {
  const Experiment experiment{
      .space = detail::mixed_space(),
      .objective = random.below(2) == 0 ? minimize("loss") : maximize("reward"),
      .num_samples = one_of<std::int64_t>(random, {1, 3, 8, 8}),
      .scheduler = scheduler,
      .searcher = searcher,
      .seed = random.below(1'000'000'000),
      .checkpoints = {.every_iterations = one_of<std::int64_t>(random, {0, 1, 3}),
                      .at_end = random.below(2) == 0,
                      .keep = one_of<std::optional<int>>(random, {{}, 1, 2})},
      .failures = {.max_failures = one_of<int>(random, {0, 2})},
      .storage = {.local_dir = "simulated"}};
  return {.plan = detail::simulated_plan(experiment, {.is_function = false}),
          .workload = detail::made_up_trials(experiment.objective, 9, {true, true, true}),
          .workers = one_of<std::int64_t>(random, {1, 2, 4, 9}),
          .max_calls = 10'000};
}

TEST(Faults, SimulatedRunsOfEveryMethodEndWithASoundRecord) {
  const Campaign campaign;
  const std::vector<AnyScheduler> schedulers = all_schedulers();
  const std::vector<AnySearcher> searchers = all_searchers();
  const std::uint64_t runs = campaign.is_whole ? 100'000 : 960;
  std::map<std::string, std::int64_t> seen;
  for (std::uint64_t number = 0; number < runs; ++number) {
    SCOPED_TRACE("run " + std::to_string(number));
    Campaign::begin_run();
    Random random(derive_seed(campaign.seed, number));
    const detail::Scenario scenario =
        troubled_run(schedulers[number % schedulers.size()],
                     searchers[number / schedulers.size() % searchers.size()], random);
    detail::Recording stored;
    for (int interruption = 0; interruption < 2; ++interruption) {
      stored = rehearse(scenario, std::move(stored), 1 + random.below(40), random.below(2) == 0);
    }
    stored = rehearse(scenario, std::move(stored));
    Auditor(scenario.workers).audit(stored);
    ASSERT_FALSE(HasFailure());
    for (const detail::Batch& batch : stored) {
      for (const detail::Event& event : batch.events) {
        using namespace detail::event;
        for (const auto& [name, is] : {std::pair{"failures", event.as<Failed>() != nullptr},
                                       {"interrupted attempts", event.as<Interrupted>() != nullptr},
                                       {"pauses", event.as<Paused>() != nullptr},
                                       {"restarts", event.as<Restarted>() != nullptr}}) {
          if (is) {
            ++seen[name];
          }
        }
      }
    }
  }
  EXPECT_EQ(seen.size(), 4);
  std::cout << runs << " simulated runs";
  for (const auto& [name, count] : seen) {
    std::cout << ", " << count << ' ' << name;
  }
  std::cout << '\n' << std::flush;
}

}  // namespace
}  // namespace rung::test
