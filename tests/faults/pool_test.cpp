// Experiments that fail, pause and are cancelled share one pool, on real threads.

#include "session/pool.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>
#include <stop_token>

#include "faults/campaign.hpp"
#include "rung/rung.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

AnyScheduler pausing_scheduler(Random& random) {
  switch (random.below(3)) {
    case 0: return HyperBand({.max_t = 6});
    case 1: return PromotingHyperBand({.max_t = 6, .reduction_factor = 2});
    default:
      return PopulationBasedTraining(
          {.time_attr = "training_iteration", .perturbation_interval = 2});
  }
}

TEST(SharedPool, IsWholeAfterFailuresPausesAndCancels) {
  const Campaign campaign;
  const Resources all{.cpu = 3, .gpu = 2, .memory_bytes = 4096, .custom = {{"licence", 2}}};
  const ResourcePool pool(
      {.cpu = all.cpu, .gpu = all.gpu, .memory_bytes = all.memory_bytes, .custom = all.custom});
  std::atomic<int> failures = 0;
  int cancelled = 0;
  for (std::uint64_t round = 0; round < (campaign.is_whole ? 1000U : 12U); ++round) {
    Campaign::begin_run();
    Random random(derive_seed(campaign.seed, round));
    std::vector<Experiment> experiments;
    for (const char* name : {"first", "second"}) {
      const std::stop_source stop;
      Experiment& experiment = experiments.emplace_back(stored_walk({}));
      experiment.name = name;
      experiment.storage = {};
      experiment.seed = random.below(1'000'000);
      experiment.num_samples = 5;
      experiment.scheduler = pausing_scheduler(random);
      experiment.failures.max_failures = 1;
      experiment.resources = {.cpu = 0.5 * static_cast<double>(1 + random.below(4)),
                              .gpu = 0.25 * static_cast<double>(random.below(5)),
                              .memory_bytes = static_cast<std::int64_t>(random.below(2048)),
                              .custom = {{"licence", random.uniform()}}};
      experiment.execution = {.pool = pool, .stop_token = stop.get_token()};
      experiment.trainable = walker([&failures, stop](const Trial& trial, std::int64_t step) {
        const double luck =
            Random(derive_seed(trial.seed(), static_cast<std::uint64_t>(step))).uniform();
        if (luck < 0.03) {
          stop.request_stop();
        } else if (luck < 0.15) {
          ++failures;
          throw std::runtime_error("out of luck");
        }
      });
    }
    for (const Analysis& analysis : run_all(std::move(experiments))) {
      cancelled += analysis.end_reason() == EndReason::Cancelled ? 1 : 0;
    }
    // It would wait for ever for what has leaked, which the campaign ends as a hang.
    detail::Pool& shared = detail::PoolAccess::pool(pool);
    const std::optional<detail::HeldResources> grant = shared.acquire(all, {});
    ASSERT_TRUE(grant);
    shared.release(grant.value_or(detail::HeldResources()));
  }
  EXPECT_GT(failures, 0);
  EXPECT_GT(cancelled, 0);
}

}  // namespace
}  // namespace rung::test
