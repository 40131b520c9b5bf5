#include "tools/conformance/made_up_trials.hpp"

#include <array>
#include <limits>
#include <utility>

#include "core/base/config_access.hpp"

namespace rung::detail {
namespace {

/// The step at which a trouble strikes a trial, if it does.
std::optional<std::int64_t> onset(const TrialInfo& trial, std::string_view trouble,
                                  std::int64_t steps) {
  Random random(derive_seed(trial.seed, trouble));
  if (random.below(4) != 0) {
    return std::nullopt;
  }
  // Early, so that it strikes under early stopping too.
  const double share = random.uniform();
  return static_cast<std::int64_t>(share * share * share * static_cast<double>(steps));
}

double diverged(const TrialInfo& trial) {
  using Limits = std::numeric_limits<double>;
  constexpr std::array values{Limits::quiet_NaN(), Limits::quiet_NaN(), Limits::infinity()};
  return values.at(trial.seed % values.size());
}

}  // namespace

Workload made_up_trials(Objective objective, std::int64_t steps, Troubles troubles) {
  return [objective = std::move(objective), steps, troubles](
             const TrialInfo& trial, std::int64_t step, const Totals& totals) {
    Random noise(derive_seed(trial.seed, static_cast<std::uint64_t>(step)));
    SimulatedStep made{.seconds = 0.5 + noise.uniform()};
    const bool is_cured = trial.num_failures > 0 && trial.seed % 2 == 0;
    if (troubles.failures && onset(trial, "failure", steps) == step && !is_cured) {
      made.kind = SimulatedStep::Kind::Fail;
      return made;
    }
    const double height =
        Random(derive_seed(0, to_string(ConfigAccess::peek(trial.config)))).uniform();
    double loss =
        height + (1 / static_cast<double>(totals.iteration + 1)) + (0.1 * noise.uniform());
    if (troubles.divergence && onset(trial, "divergence", steps).value_or(step + 1) <= step) {
      loss = diverged(trial);
    }
    const bool is_patchy = troubles.missing_metric && onset(trial, "missing", steps);
    if (!is_patchy || (trial.seed % 3 != 0 && step % 3 == 2)) {
      made.result.set(objective.metric, objective.mode == Mode::Min ? loss : -loss);
    }
    made.result.set("timesteps_this_iter", 100);
    // Steps are limited too, since restarts could set the iteration back without end.
    if (totals.iteration + 1 >= steps || step + 1 >= 4 * steps) {
      made.result.set("done", true);
    }
    return made;
  };
}

Space mixed_space() {
  return {{"lr", loguniform(1e-4, 1e-1)},
          {"layers", randint(1, 5)},
          {"dropout", quniform(0, 0.5, 0.1)},
          {"bias", randn()},
          {"optimizer",
           {{"name", choice({"sgd", "adam"})},
            {"momentum", when("optimizer/name", {"sgd"}, uniform(0, 1))}}}};
}

}  // namespace rung::detail
