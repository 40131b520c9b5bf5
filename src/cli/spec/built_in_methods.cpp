#include "cli/spec/built_in_methods.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "cli/spec/method_options.hpp"
#include "core/base/refusals.hpp"
#include "core/space/node.hpp"
#include "rung/rung.hpp"

namespace rung::spec {
namespace {

AnyScheduler make_fifo(const Value& given) {
  MethodOptions options("FIFO", given);
  options.read_objective();
  options.refuse_the_rest("it never stops a trial, so name another scheduler");
  return Fifo();
}

template <class Chosen>
Chosen read_halving(MethodOptions& options) {
  Chosen chosen;
  options.read("time_attr", chosen.time_attr);
  options.read("max_t", chosen.max_t);
  options.read("grace_period", chosen.grace_period);
  options.read("reduction_factor", chosen.reduction_factor);
  chosen.objective = options.read_objective();
  return chosen;
}

AnyScheduler make_async_hyperband(const Value& given) {
  MethodOptions options("AsyncHyperBand", given);
  auto chosen = read_halving<AsyncHyperBandOptions>(options);
  options.read("brackets", chosen.brackets);
  options.read("stop_last_trials", chosen.stop_last_trials);
  options.refuse_the_rest();
  return AsyncHyperBand(std::move(chosen));
}

AnyScheduler make_promoting_hyperband(const Value& given) {
  MethodOptions options("PromotingHyperBand", given);
  auto chosen = read_halving<PromotingHyperBandOptions>(options);
  options.refuse_the_rest();
  return PromotingHyperBand(std::move(chosen));
}

AnyScheduler make_hyperband(const Value& given) {
  MethodOptions options("HyperBand", given);
  auto chosen = read_halving<HyperBandOptions>(options);
  options.read("stop_last_trials", chosen.stop_last_trials);
  options.refuse_the_rest();
  return HyperBand(std::move(chosen));
}

/// Among mutations, a plain list is a choice.
Value with_lists_as_choices(const Value& mutations, const std::string& name) {
  Value::Map fields = mutations.fields(name);
  for (auto& [key, value] : fields) {
    if (detail::is_distribution_name(key) || key == "choice" || key == "grid_search") {
      continue;
    }
    const std::string path = (name + '/').append(key);
    detail::require(value.kind() == Value::Kind::List || value.kind() == Value::Kind::Map, path,
                    value, "a list of values, or a distribution");
    value = value.kind() == Value::Kind::List ? Value{{"choice", value}}
                                              : with_lists_as_choices(value, path);
  }
  return Value::map(std::move(fields));
}

AnyScheduler make_population_based_training(const Value& given) {
  MethodOptions options("PopulationBasedTraining", given);
  PopulationBasedTrainingOptions chosen;
  options.read("time_attr", chosen.time_attr);
  options.read("perturbation_interval", chosen.perturbation_interval);
  options.read("burn_in_period", chosen.burn_in_period);
  options.read("quantile_fraction", chosen.quantile_fraction);
  options.read("resample_probability", chosen.resample_probability);
  options.read("perturbation_factors", chosen.perturbation_factors);
  options.read("synch", chosen.synch);
  Value mutations = Value::map();
  options.read("hyperparam_mutations", mutations);
  const Value forms = with_lists_as_choices(mutations, "hyperparam_mutations");
  try {
    chosen.hyperparam_mutations = Space(forms);
  } catch (const InputError& error) {
    throw detail::with_context(error, "", "hyperparam_mutations/" + error.details().key);
  }
  // The store always has the lineage, and a field that no trial reports always gets a warning.
  bool is_always_so = true;
  options.read("log_config", is_always_so);
  options.read("require_attrs", is_always_so);
  chosen.objective = options.read_objective();
  options.refuse_the_rest();
  return PopulationBasedTraining(std::move(chosen));
}

AnyScheduler make_median_stopping(const Value& given) {
  MethodOptions options("MedianStopping", given);
  MedianStoppingOptions chosen;
  options.read("time_attr", chosen.time_attr);
  options.read("grace_period", chosen.grace_period);
  options.read("min_samples_required", chosen.min_samples_required);
  options.read("min_time_slice", chosen.min_time_slice);
  options.read("hard_stop", chosen.hard_stop);
  chosen.objective = options.read_objective();
  options.refuse_the_rest();
  return MedianStopping(std::move(chosen));
}

AnySearcher make_grid_search(const Value& given) {
  MethodOptions options("grid", given);
  GridSearchOptions chosen;
  options.read("constant_grid_search", chosen.constant_grid_search);
  options.refuse_the_rest();
  return GridSearch(chosen);
}

AnySearcher make_random_search(const Value& given) {
  MethodOptions("random", given).refuse_the_rest();
  return RandomSearch();
}

AnySearcher make_sobol_search(const Value& given) {
  MethodOptions("sobol", given).refuse_the_rest();
  return SobolSearch();
}

template <class Chosen>
Chosen read_learning(MethodOptions& options) {
  Chosen chosen;
  options.read("never_repeat", chosen.never_repeat);
  options.read("time_attr", chosen.time_attr);
  chosen.objective = options.read_objective();
  return chosen;
}

AnySearcher make_tpe(const Value& given) {
  MethodOptions options("tpe", given);
  auto chosen = read_learning<TpeOptions>(options);
  options.read("n_initial_points", chosen.n_initial_points);
  options.read("gamma", chosen.gamma);
  options.read("n_candidates", chosen.n_candidates);
  options.refuse_the_rest();
  return Tpe(std::move(chosen));
}

AnySearcher make_gaussian_process(const Value& given) {
  MethodOptions options("gp", given);
  auto chosen = read_learning<GaussianProcessOptions>(options);
  options.read("n_initial_points", chosen.n_initial_points);
  options.read("max_points", chosen.max_points);
  options.refuse_the_rest();
  return GaussianProcess(std::move(chosen));
}

AnySearcher make_cma_es(const Value& given) {
  MethodOptions options("cmaes", given);
  auto chosen = read_learning<CmaEsOptions>(options);
  options.read("population", chosen.population);
  options.read("sigma", chosen.sigma);
  options.refuse_the_rest();
  return CmaEs(std::move(chosen));
}

template <class Made>
struct BuiltIn {
  std::string_view name;
  Made (*make)(const Value& options);
};

constexpr auto built_in_schedulers = std::to_array<BuiltIn<AnyScheduler>>(
    {{"FIFO", make_fifo},
     {"AsyncHyperBand", make_async_hyperband},
     {"PromotingHyperBand", make_promoting_hyperband},
     {"HyperBand", make_hyperband},
     {"MedianStopping", make_median_stopping},
     {"PopulationBasedTraining", make_population_based_training}});

constexpr auto built_in_searchers =
    std::to_array<BuiltIn<AnySearcher>>({{"grid", make_grid_search},
                                         {"random", make_random_search},
                                         {"sobol", make_sobol_search},
                                         {"tpe", make_tpe},
                                         {"gp", make_gaussian_process},
                                         {"cmaes", make_cma_es}});

/// The names that Ray's `create_scheduler` and classes have for the same schedulers.
constexpr auto other_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"fifo", "FIFO"},
    {"FIFOScheduler", "FIFO"},
    {"asha", "AsyncHyperBand"},
    {"ASHA", "AsyncHyperBand"},
    {"ASHAScheduler", "AsyncHyperBand"},
    {"async_hyperband", "AsyncHyperBand"},
    {"AsyncHyperBandScheduler", "AsyncHyperBand"},
    {"median_stopping_rule", "MedianStopping"},
    {"MedianStoppingRule", "MedianStopping"},
    {"hyperband", "HyperBand"},
    {"HyperBandScheduler", "HyperBand"},
    {"pbt", "PopulationBasedTraining"},
    {"PBT", "PopulationBasedTraining"},
    {"HyperOptScheduler", "HyperOpt"},
});

}  // namespace

void add_built_in_methods(Registry& registry) {
  for (const auto& [name, make] : built_in_schedulers) {
    if (std::ranges::count(registry.scheduler_names(), name) == 0) {
      registry.add_scheduler(std::string(name), make);
    }
  }
  for (const auto& [name, make] : built_in_searchers) {
    if (std::ranges::count(registry.searcher_names(), name) == 0) {
      registry.add_searcher(std::string(name), make);
    }
  }
}

std::string own_scheduler_name(std::string name) {
  for (const auto& [other, own] : other_names) {
    if (other == name) {
      return std::string(own);
    }
  }
  return name;
}

bool is_built_in_learner(std::string_view name) {
  return name == "tpe" || name == "gp" || name == "cmaes";
}

bool is_built_in_scheduler(std::string_view name) {
  return std::ranges::count(built_in_schedulers, name, &BuiltIn<AnyScheduler>::name) > 0;
}

}  // namespace rung::spec
