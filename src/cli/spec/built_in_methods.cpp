#include "cli/spec/built_in_methods.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <type_traits>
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

AnyScheduler make_auto_scheduler(const Value& given) {
  MethodOptions options("auto", given);
  AutoSchedulerOptions chosen;
  options.read("time_attr", chosen.time_attr);
  options.read("max_t", chosen.max_t);
  chosen.objective = options.read_objective();
  options.refuse_the_rest();
  return AutoScheduler(std::move(chosen));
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
    if (detail::is_list_form(key)) {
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
  // These two of Ray's are ignored: rung always stores the lineage and warns of absent fields.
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

struct BuiltInScheduler {
  std::string_view name;
  AnyScheduler (*make)(const Value& options);
};

struct BuiltInSearcher {
  std::string_view name;
  AnySearcher (*make)(std::string_view name, const Value& options);
  bool takes_objective;
};

/// `Options` is the searcher's options struct, which has `for_each_option`, or `void` for none.
template <class Made, class Options>
AnySearcher make_searcher(std::string_view name, const Value& given) {
  MethodOptions options(std::string(name), given);
  if constexpr (std::is_void_v<Options>) {
    options.refuse_the_rest();
    return Made();
  } else {
    Options chosen;
    chosen.for_each_option([&](const char* key, auto& option) { options.read(key, option); });
    options.refuse_the_rest();
    return Made(chosen);
  }
}

template <class Options>
concept HasObjective = requires(Options options) { options.objective; };

template <class Made, class Options = void>
constexpr BuiltInSearcher searcher(std::string_view name) {
  return {
      .name = name, .make = make_searcher<Made, Options>, .takes_objective = HasObjective<Options>};
}

constexpr auto built_in_schedulers =
    std::to_array<BuiltInScheduler>({{"FIFO", make_fifo},
                                     {"auto", make_auto_scheduler},
                                     {"AsyncHyperBand", make_async_hyperband},
                                     {"PromotingHyperBand", make_promoting_hyperband},
                                     {"HyperBand", make_hyperband},
                                     {"MedianStopping", make_median_stopping},
                                     {"PopulationBasedTraining", make_population_based_training}});

/// A line here gives a searcher its name, its options, its help and its completion.
constexpr std::array built_in_searchers{
    searcher<AutoSearch, AutoSearchOptions>("auto"),
    searcher<GridSearch, GridSearchOptions>("grid"),
    searcher<RandomSearch>("random"),
    searcher<SobolSearch>("sobol"),
    searcher<Tpe, TpeOptions>("tpe"),
    searcher<GaussianProcess, GaussianProcessOptions>("gp"),
    searcher<CmaEs, CmaEsOptions>("cmaes"),
};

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
  for (const BuiltInSearcher& each : built_in_searchers) {
    if (std::ranges::count(registry.searcher_names(), each.name) == 0) {
      registry.add_searcher(std::string(each.name), std::bind_front(each.make, each.name));
    }
  }
}

std::vector<std::string> built_in_searcher_names() {
  std::vector<std::string> names;
  names.reserve(built_in_searchers.size());
  for (const BuiltInSearcher& each : built_in_searchers) {
    names.emplace_back(each.name);
  }
  return names;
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
  return std::ranges::any_of(built_in_searchers, [&](const BuiltInSearcher& each) {
    return each.name == name && each.takes_objective;
  });
}

bool is_built_in_scheduler(std::string_view name) {
  return std::ranges::count(built_in_schedulers, name, &BuiltInScheduler::name) > 0;
}

}  // namespace rung::spec
