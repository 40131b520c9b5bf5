#include "cli/spec/method_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/spec/built_in_methods.hpp"
#include "cli/spec/grid_order.hpp"
#include "cli/spec/objective_reader.hpp"
#include "cli/spec/wording.hpp"
#include "core/engine/defaults.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

/// Null unless there are some.
const Item* searcher_options(const Specification& spec) {
  const Setting* options = spec.settings.find("searcher_config");
  return options != nullptr && !options->value.entries.empty() ? &options->value : nullptr;
}

/// Options without a name are for whichever searcher takes them. With none, the library decides,
/// since a stored experiment keeps its searcher.
std::string default_searcher_name(const Specification& spec) {
  const Item* options = searcher_options(spec);
  const bool is_auto = options != nullptr && options->find("constant_grid_search") == nullptr &&
                       detail::gets_auto_search(spec.experiment);
  return is_auto ? "auto" : "grid";
}

std::string method_name(const Specification& spec, const std::string& kind,
                        const std::vector<std::string>& registered) {
  const Setting* setting = spec.settings.find(kind);
  if (setting == nullptr) {
    return kind == "scheduler" ? "FIFO" : default_searcher_name(spec);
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
  if (has_unloaded_plugins) {
    spec.notices.push_back(setting->says(
        fmt::format("is '{}', which is not checked, since no plug-in is loaded", name)));
    return false;
  }
  setting->refuse(fmt::format("is '{}', which is unknown; {}", name,
                              detail::suggest_names(name, registered, kind + 's')));
}

/// Calls a registry's maker, and puts the place in front of what it refuses.
template <class Make>
auto with_method_options(const Specification& spec, const std::string& kind, const Make& make) {
  const Setting* options = spec.settings.find(kind + "_config");
  if (options == nullptr) {
    return make(Value::map());
  }
  if (options->value.kind != Value::Kind::Map) {
    options->must_be(fmt::format("a map of the {}'s options", kind));
  }
  try {
    return make(options->value.to_value());
  } catch (const InputError& error) {
    const Setting at{.name = options->name + ':',
                     .place = place_in(options->value, error.details(), options->place),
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

/// Whether --metric or --mode overrides the objective in a file's options of a method.
bool is_objective_overridden(const Settings& settings, const std::string& kind) {
  const auto is_flag = [&](const std::string& key) {
    const Setting* setting = settings.find(key);
    return setting != nullptr && setting->is_flag;
  };
  return (is_flag("metric") || is_flag("mode")) && !is_flag(kind + "_config");
}

/// Lets --metric and --mode replace the objective in a built-in method's options.
Value with_settled_objective(Value options, const Specification& spec, const std::string& kind) {
  if (is_objective_overridden(spec.settings, kind)) {
    for (const std::string_view key : objective_options) {
      options.erase(key);
    }
  }
  return with_whole_objective(std::move(options), spec.experiment.objective);
}

/// Whether the experiment has no objective, and the method's `setup` refuses it for that.
template <class Base>
bool misses_objective(const AnyMethod<Base>& method, const Experiment& experiment) {
  try {
    if (experiment.objective.empty()) {
      method.make()->setup({.space = experiment.space});
    }
  } catch (const InputError& error) {
    // Any other refusal may be due to the partial context. The run will meet it if it is real.
    return error.details().kind == ErrorKind::NoObjective;
  }
  return false;
}

void note_missing_objective(Specification& spec, const char* field, const std::string& name) {
  spec.obstacles.push_back(explain(
      {.kind = ErrorKind::NoObjective,
       .key = field,
       .predicate = fmt::format("asks for {}, which compares trials by a result field", name)},
      spec));
}

/// Ray's HyperOpt is FIFO with a searcher that goes by a scheduler's name.
void unfold_hyperopt(Specification& spec, const Registry& registry) {
  auto& settings = spec.settings.by_key;
  const std::vector<std::string> registered = registry.scheduler_names();
  if (method_name(spec, "scheduler", registered) != "HyperOpt" ||
      std::ranges::count(registered, "HyperOpt") > 0) {
    return;
  }
  Setting searcher = std::move(settings.extract("scheduler").mapped());
  if (const Setting* other = spec.settings.find("searcher");
      other != nullptr && other->text() != "tpe") {
    searcher.refuse("is HyperOpt, which means the searcher tpe; leave out it or " + other->name);
  }
  searcher.value = scalar_item("tpe", searcher.place);
  settings.try_emplace("searcher", std::move(searcher));
  auto options = settings.extract("scheduler_config");
  if (options.empty()) {
    return;
  }
  if (const Setting* other = spec.settings.find("searcher_config")) {
    options.mapped().refuse("is for HyperOpt, whose options are the searcher's; move them into " +
                            other->name);
  }
  const std::map<std::string, Setting> given = options.mapped().members();
  if (const auto limit = given.find("max_concurrent");
      limit != given.end() && !settings.contains("max_concurrent")) {
    spec.experiment.execution.max_concurrent = static_cast<int>(limit->second.integer(1));
  }
  std::erase_if(options.mapped().value.entries,
                [](const Entry& entry) { return entry.key == "max_concurrent"; });
  settings["searcher_config"] = std::move(options.mapped());
}

void choose_scheduler(Specification& spec, const Registry& registry) {
  const std::string name = method_name(spec, "scheduler", registry.scheduler_names());
  const bool is_built_in = is_built_in_scheduler(name);
  spec.experiment.scheduler = with_method_options(spec, "scheduler", [&](const Value& options) {
    return registry.scheduler(
        name, is_built_in ? with_settled_objective(options, spec, "scheduler") : options);
  });
  if (is_built_in && misses_objective(spec.experiment.scheduler, spec.experiment)) {
    note_missing_objective(spec, "scheduler/name", name);
  }
}

void choose_searcher(Specification& spec, const Registry& registry) {
  const std::string name = method_name(spec, "searcher", registry.searcher_names());
  const bool learns = is_built_in_learner(name);
  spec.experiment.searcher = with_method_options(spec, "searcher", [&](const Value& options) {
    return registry.searcher(name,
                             learns ? with_settled_objective(options, spec, "searcher") : options);
  });
  if (learns && misses_objective(spec.experiment.searcher, spec.experiment)) {
    note_missing_objective(spec, "searcher/name", name);
  }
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
  if (spec.settings.find("searcher") == nullptr && searcher_options(spec) == nullptr) {
    spec.experiment.searcher = AnySearcher::by_default(spec.experiment.searcher);
  }
}

}  // namespace

bool choose_methods(Specification& spec, const Registry& registry, bool has_unloaded_plugins) {
  unfold_hyperopt(spec, registry);
  if (is_available(spec, "scheduler", registry.scheduler_names(), has_unloaded_plugins)) {
    choose_scheduler(spec, registry);
  }
  const bool has_searcher =
      is_available(spec, "searcher", registry.searcher_names(), has_unloaded_plugins);
  if (has_searcher) {
    choose_searcher(spec, registry);
  }
  return has_searcher;
}

}  // namespace rung::spec
