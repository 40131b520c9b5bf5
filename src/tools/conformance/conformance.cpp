#include "rung/conformance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <ostream>
#include <utility>

#include "core/text/strings.hpp"
#include "rung/detail/checks.hpp"
#include "rung/schedulers/async_hyperband.hpp"
#include "tools/conformance/made_up_trials.hpp"
#include "tools/conformance/rehearsal.hpp"

namespace rung {
namespace {

using namespace detail;
using Failure = std::optional<std::string>;

constexpr Troubles all_troubles{.failures = true, .divergence = true, .missing_metric = true};
constexpr std::size_t kills = 24;

class Suite {
 public:
  Suite(const AnyScheduler& scheduler, const AnySearcher& searcher,
        const ConformanceOptions& options)
      : options_(options),
        experiment_{.space = options.space ? *options.space : mixed_space(),
                    .objective = options.objective,
                    .num_samples = options.num_samples,
                    .scheduler = scheduler,
                    .searcher = searcher,
                    .seed = options.seed,
                    .checkpoints = {.every_iterations = 4, .keep = 1},
                    .failures = {.max_failures = 1}} {
    require(options.num_samples >= 1, "num_samples", options.num_samples, "at least 1");
    require(options.steps >= 1, "steps", options.steps, "at least 1");
    require(!options.objective.empty(), "objective", nullptr, "set");
  }

  void check_running() {
    check_ends("ends with one worker", 1, {});
    check_ends("ends with many workers", 7, {});
    check_ends("ends with more workers than trials", options_.num_samples + 1, {});
    check_ends("copes with failures and retries", 3, {.failures = true});
    check_ends("copes with NaN and infinity", 3, {.divergence = true});
    check_ends("copes with results that lack the metric", 3, {.missing_metric = true});
  }

  void check_resuming() {
    check("repeats itself from the same seed", [&] {
      const Scenario scenario = this->scenario(3, all_troubles);
      const auto first = story_of(rehearse(scenario));
      return with_hint(first_difference(first, story_of(rehearse(scenario))),
                       "copies must share no state, and draw only from the seeds they are given");
    });
    check("resumes exactly after a kill", [&] {
      return with_hint(after_each_kill(1,
                                       [](const Recording& whole, const Recording& resumed) {
                                         return first_difference(story_of(whole),
                                                                 story_of(resumed));
                                       }),
                       "state may change only in the on_ members, unless save_state stores it");
    });
    check("ends after a kill with many workers", [&] {
      return after_each_kill(5, [](const Recording& /*whole*/, const Recording& resumed) {
        return find_loose_end(resumed);
      });
    });
  }

  void check_configs() {
    check("stays inside the space", [&]() -> Failure {
      for (const Batch& batch : rehearse(scenario(3, all_troubles))) {
        for (const Event& event : batch.events) {
          const auto* created = event.as<event::Created>();
          if (created != nullptr && !experiment_.space.contains(created->config)) {
            return "the space cannot give " + to_string(created->config.to_value());
          }
        }
      }
      return std::nullopt;
    });
  }

  ConformanceReport take_report() { return std::move(report_); }

 private:
  static Failure with_hint(const Failure& failure, const std::string& hint) {
    return failure ? Failure(fmt::format("{}; {}", *failure, hint)) : std::nullopt;
  }

  Scenario scenario(std::int64_t workers, Troubles troubles) const {
    const double steps = static_cast<double>(options_.num_samples) *
                         static_cast<double>(experiment_.space.grid_size()) *
                         static_cast<double>(options_.steps);
    // Far above what pausing at every step takes, and yet quick to reach.
    const double max_calls = std::min(50 * steps, 1e7) + 1000;
    return {.plan = simulated_plan(experiment_, {.is_function = false}),
            .workload = made_up_trials(options_.objective, options_.steps, troubles),
            .workers = workers,
            .max_calls = static_cast<std::size_t>(max_calls)};
  }

  template <class Check>
  void check(std::string name, Check find_failure) {
    Failure failure;
    try {
      failure = find_failure();
    } catch (...) {
      failure = describe(std::current_exception());
    }
    report_.checks.push_back({.name = std::move(name), .failure = failure.value_or("")});
  }

  void check_ends(std::string name, std::int64_t workers, Troubles troubles) {
    check(std::move(name), [&] { return find_loose_end(rehearse(scenario(workers, troubles))); });
  }

  template <class Judge>
  Failure after_each_kill(std::int64_t workers, Judge judge) const {
    const Scenario scenario = this->scenario(workers, all_troubles);
    const Recording whole = rehearse(scenario);
    Random random(derive_seed(options_.seed, "kills"));
    for (std::size_t kill = 0; kill < kills; ++kill) {
      // One kill in each stretch of the run.
      const double share = (static_cast<double>(kill) + random.uniform()) / kills;
      const auto calls = static_cast<std::ptrdiff_t>(share * static_cast<double>(whole.size()));
      const Recording resumed = rehearse(scenario, {whole.begin(), whole.begin() + calls});
      if (const Failure failure = judge(whole, resumed)) {
        return fmt::format("after a kill {}% into the run, {}", significant(100 * share, 2),
                           *failure);
      }
    }
    return std::nullopt;
  }

  ConformanceOptions options_;
  Experiment experiment_;
  ConformanceReport report_;
};

}  // namespace

bool ConformanceReport::passed() const {
  return std::ranges::all_of(checks, &std::string::empty, &ConformanceCheck::failure);
}

std::ostream& operator<<(std::ostream& out, const ConformanceReport& report) {
  for (const ConformanceCheck& check : report.checks) {
    out << (check.failure.empty() ? "passed  " : "FAILED  ") << check.name
        << (check.failure.empty() ? "" : ": ") << check.failure << '\n';
  }
  return out;
}

ConformanceReport check_scheduler(const AnyScheduler& scheduler,
                                  const ConformanceOptions& options) {
  Suite suite(scheduler, GridSearch(), options);
  suite.check_running();
  suite.check_resuming();
  return suite.take_report();
}

ConformanceReport check_searcher(const AnySearcher& searcher, const ConformanceOptions& options) {
  // A searcher must also make sense of trials that are stopped early.
  const std::int64_t max_t = std::max<std::int64_t>(options.steps, 1);
  Suite suite(AsyncHyperBand({.max_t = max_t, .reduction_factor = 2}), searcher, options);
  suite.check_running();
  suite.check_configs();
  suite.check_resuming();
  return suite.take_report();
}

}  // namespace rung
