#include "spec/method_choice.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "rung/error.hpp"
#include "spec/built_in_methods.hpp"
#include "spec/grid_order.hpp"
#include "spec/objective_reader.hpp"
#include "text/strings.hpp"

namespace rung::spec {
namespace {

struct AbsentMethod {
  std::string_view kind;
  std::string_view name;
  std::string_view alternative;
};

constexpr auto absent_methods = std::to_array<AbsentMethod>({
    {"scheduler", "HyperBand", "--scheduler AsyncHyperBand"},
    {"scheduler", "HyperOpt", "--scheduler FIFO with --searcher random"},
    {"searcher", "sobol", "--searcher random"},
    {"searcher", "tpe", "--searcher random"},
    {"searcher", "gp", "--searcher random"},
    {"searcher", "cmaes", "--searcher random"},
});

std::string method_name(const Specification& spec, const std::string& kind,
                        const std::vector<std::string>& registered) {
  const Setting* setting = spec.settings.find(kind);
  if (setting == nullptr) {
    return kind == "scheduler" ? "FIFO" : "grid";
  }
  const std::string name = setting->text();
  return kind == "scheduler" && std::ranges::count(registered, name) == 0 ? own_scheduler_name(name)
                                                                          : name;
}

bool is_available(Specification& spec, const std::string& kind,
                  const std::vector<std::string>& registered, bool has_unloaded_plugins) {
  const Setting* setting = spec.settings.find(kind);
  const std::string name = method_name(spec, kind, registered);
  if (setting == nullptr || std::ranges::count(registered, name) > 0) {
    return true;
  }
  const std::string subject = "is " + detail::in_quotes(name) + ", which ";
  if (has_unloaded_plugins) {
    spec.notices.push_back(setting->says(subject + "is not checked, since no plug-in is loaded"));
    return false;
  }
  for (const AbsentMethod& absent : absent_methods) {
    if (absent.kind == kind && absent.name == name) {
      spec.obstacles.push_back(setting->says(subject + "this version of rung does not have; use " +
                                             std::string(absent.alternative)));
      return false;
    }
  }
  setting->refuse(subject + "is unknown; " + suggest_names(name, registered, kind + 's'));
}

/// The line of the option that a message names first, or else that of the whole map.
Place place_of_complaint(const Setting& options, std::string_view message) {
  Place place = options.place;
  std::pair<std::size_t, std::ptrdiff_t> best{std::string_view::npos, 0};
  for (const Entry& option : options.value.entries) {
    const std::pair mention{message.find(option.key), -std::ssize(option.key)};
    if (mention.first != std::string_view::npos && mention < best) {
      best = mention;
      place = option.place;
    }
  }
  return place;
}

/// Calls a registry's maker, and puts the place in front of what it refuses.
template <class Make>
auto with_method_options(const Specification& spec, const std::string& kind, const Make& make) {
  const Setting* options = spec.settings.find(kind + "_config");
  if (options == nullptr) {
    return make(Value::map());
  }
  if (options->value.kind != Value::Kind::Map) {
    options->must_be("a map of the " + kind + "'s options");
  }
  try {
    return make(options->value.to_value());
  } catch (const InputError& error) {
    const Setting at{.name = options->name + ':',
                     .place = place_of_complaint(*options, error.what()),
                     .is_flag = options->is_flag};
    at.refuse(error.what());
  }
}

/// Options that give only one of `metric` and `mode` take the other from the experiment.
Value with_whole_objective(Value options, const Objective& objective) {
  const auto has = [&](std::string_view key) {
    const Value* found = options.find(key);
    return found != nullptr && !found->is_null();
  };
  if (has("mode") && !has("metric") && !has("reward_attr") && !objective.empty()) {
    options.set("metric", objective.metric);
  } else if (has("metric") && !has("mode")) {
    const Value metric = *options.find("metric");
    if (metric == Value(objective.metric)) {
      options.set("mode", objective.mode == Mode::Min ? "min" : "max");
    } else if (is_mean_reward(metric.text("metric"))) {
      options.set("mode", "max");
    }
  }
  return options;
}

/// Whether --metric or --mode overrides the objective in a file's `scheduler_config`.
bool is_objective_overridden(const Settings& settings) {
  const auto is_flag = [&](const char* key) {
    const Setting* setting = settings.find(key);
    return setting != nullptr && setting->is_flag;
  };
  return (is_flag("metric") || is_flag("mode")) && !is_flag("scheduler_config");
}

void choose_scheduler(Specification& spec, const Registry& registry) {
  const std::string name = method_name(spec, "scheduler", registry.scheduler_names());
  const bool is_built_in = is_built_in_scheduler(name);
  Experiment& experiment = spec.experiment;
  experiment.scheduler = with_method_options(spec, "scheduler", [&](Value options) {
    if (is_built_in && is_objective_overridden(spec.settings)) {
      for (const std::string_view key : objective_options) {
        options.erase(key);
      }
    }
    return registry.scheduler(
        name, is_built_in ? with_whole_objective(options, experiment.objective) : options);
  });
  if (is_built_in && name != "FIFO" && experiment.objective.empty()) {
    spec.obstacles.push_back(
        spec.settings.find("scheduler")
            ->says("is " + name +
                   ", which compares trials by a result field; add --metric FIELD and " +
                   "--mode min or max, or the keys 'metric' and 'mode'"));
  }
}

void choose_searcher(Specification& spec, const Registry& registry) {
  const std::string name = method_name(spec, "searcher", registry.searcher_names());
  spec.experiment.searcher = with_method_options(
      spec, "searcher", [&](const Value& options) { return registry.searcher(name, options); });
  const std::unique_ptr<Searcher> made = spec.experiment.searcher.make();
  if (dynamic_cast<const GridSearch*>(made.get()) == nullptr) {
    return;
  }
  GridOrderOptions order{.counts_trials = spec.settings.find("num_trials") != nullptr};
  order.grid.constant_grid_search = made->settings().find("constant_grid_search")->as<bool>();
  if (spec.varies_run && spec.settings.find("run")->value.find("grid_search") != nullptr) {
    for (const std::string& run : spec.runs) {
      order.slowest.push_back({{run_key, run}});
    }
  }
  if (order.counts_trials || !order.slowest.empty()) {
    spec.experiment.searcher = GridOrder(std::move(order));
  }
}

}  // namespace

bool choose_methods(Specification& spec, const Registry& registry, bool has_unloaded_plugins) {
  const bool has_scheduler =
      is_available(spec, "scheduler", registry.scheduler_names(), has_unloaded_plugins);
  if (has_scheduler) {
    choose_scheduler(spec, registry);
  }
  const bool has_searcher =
      is_available(spec, "searcher", registry.searcher_names(), has_unloaded_plugins);
  if (has_searcher) {
    choose_searcher(spec, registry);
  }
  // Ray's HyperOpt is a searcher that goes by a scheduler's name.
  return has_searcher && (has_scheduler || method_name(spec, "scheduler", {}) != "HyperOpt");
}

}  // namespace rung::spec
