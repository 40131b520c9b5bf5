#include "spec/built_in_methods.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "rung/error.hpp"
#include "rung/schedulers/async_hyperband.hpp"
#include "rung/schedulers/fifo.hpp"
#include "rung/schedulers/median_stopping.hpp"
#include "rung/searchers/grid_search.hpp"
#include "rung/searchers/random_search.hpp"
#include "text/strings.hpp"

namespace rung::spec {
namespace {

/// A method's options. It learns their names as they are read, to refuse the rest.
class MethodOptions {
 public:
  MethodOptions(std::string method, const Value& given)
      : method_(std::move(method)), given_(given) {}

  template <class T>
  void read(const std::string& name, T& option) {
    known_.push_back(name);
    if (const Value* value = given_.find(name); value != nullptr && !value->is_null()) {
      option = value->as<T>(method_ + ": " + name);
    }
  }

  /// From `metric` and `mode`, or from the older `reward_attr`, for which higher is better.
  Objective read_objective() {
    std::string metric;
    std::string mode;
    std::string reward_attr;
    read("metric", metric);
    read("mode", mode);
    read("reward_attr", reward_attr);
    if (!reward_attr.empty()) {
      detail::require(metric.empty() && mode != "min", method_ + ": reward_attr", reward_attr,
                      "left out beside metric, or mode min");
      return maximize(reward_attr);
    }
    if (mode.empty() && !metric.empty()) {
      throw InputError(method_ + ": metric needs a mode beside it, min or max");
    }
    detail::require(mode.empty() || mode == "min" || mode == "max", method_ + ": mode", mode,
                    "min or max");
    return metric.empty() ? Objective() : Objective{metric, mode == "min" ? Mode::Min : Mode::Max};
  }

  void refuse_the_rest(const std::string& advice = "") const {
    for (const Field& option : given_.fields(method_ + "'s options")) {
      if (std::ranges::find(known_, option.key) == known_.end()) {
        throw InputError(method_ + " has no option " + detail::in_quotes(option.key) + "; " +
                         (advice.empty() ? suggest_names(option.key, known_, "options") : advice));
      }
    }
  }

 private:
  std::string method_;
  const Value& given_;
  std::vector<std::string> known_;
};

AnyScheduler make_fifo(const Value& given) {
  MethodOptions options("FIFO", given);
  options.read_objective();
  options.refuse_the_rest("it never stops a trial, so name another scheduler");
  return Fifo();
}

AnyScheduler make_async_hyperband(const Value& given) {
  MethodOptions options("AsyncHyperBand", given);
  AsyncHyperBandOptions chosen;
  options.read("time_attr", chosen.time_attr);
  options.read("max_t", chosen.max_t);
  options.read("grace_period", chosen.grace_period);
  options.read("reduction_factor", chosen.reduction_factor);
  options.read("brackets", chosen.brackets);
  options.read("stop_last_trials", chosen.stop_last_trials);
  chosen.objective = options.read_objective();
  options.refuse_the_rest();
  return AsyncHyperBand(std::move(chosen));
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

template <class Made>
struct BuiltIn {
  std::string_view name;
  Made (*make)(const Value& options);
};

constexpr auto built_in_schedulers =
    std::to_array<BuiltIn<AnyScheduler>>({{"FIFO", make_fifo},
                                          {"AsyncHyperBand", make_async_hyperband},
                                          {"MedianStopping", make_median_stopping}});

constexpr auto built_in_searchers = std::to_array<BuiltIn<AnySearcher>>(
    {{"grid", make_grid_search}, {"random", make_random_search}});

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

bool is_built_in_scheduler(std::string_view name) {
  return std::ranges::count(built_in_schedulers, name, &BuiltIn<AnyScheduler>::name) > 0;
}

}  // namespace rung::spec
