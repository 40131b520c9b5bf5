#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <functional>
#include <string>
#include <utility>

#include "cli/commands/command.hpp"
#include "cli/commands/listing_choices.hpp"
#include "cli/commands/run_log.hpp"
#include "cli/commands/simulate_output.hpp"
#include "cli/spec/built_in_methods.hpp"
#include "cli/spec/goal_readers.hpp"
#include "cli/spec/objective_reader.hpp"
#include "cli/spec/task_file.hpp"
#include "rung/error.hpp"
#include "tools/simulate/curve_source.hpp"

namespace rung::cli {
namespace {

struct MethodChoice {
  /// With its options, if others have the same name.
  std::string label(const std::vector<MethodChoice>& all, const std::string& own_name) const {
    const bool is_shared = std::ranges::count(all, name, &MethodChoice::name) > 1;
    return is_shared && options != Value::map() ? own_name + ' ' + to_string(options) : own_name;
  }

  std::string name = {};
  Value options = Value::map();
};

constexpr std::int64_t any_count = std::numeric_limits<std::int64_t>::max();

template <class T>
void read_count(const Arguments& arguments, const char* flag, T& option, std::int64_t low,
                std::int64_t high = any_count) {
  if (const std::optional<spec::Setting> setting = arguments.setting(flag)) {
    option = static_cast<T>(setting->integer(low, high));
  }
}

template <class Options>
Options read_shared_options(const Arguments& arguments) {
  Options options;
  read_count(arguments, "workers", options.workers, 1);
  read_count(arguments, "repeats", options.repeats, 1, 100'000);
  read_count(arguments, "seed", options.seed, 0);
  return options;
}

void refuse_flags(const Arguments& arguments, std::initializer_list<const char*> flags,
                  std::string_view why) {
  for (const char* flag : flags) {
    if (arguments.has(flag)) {
      throw InputError(fmt::format("--{} {}", flag, why));
    }
  }
}

Objective objective_to_simulate(const Arguments& arguments,
                                const std::optional<Analysis>& experiment) {
  Objective stored = experiment ? experiment->objective() : Objective();
  const std::string metric = arguments.find("metric").value_or(stored.metric);
  if (!stored.empty() && metric == stored.metric && !arguments.has("mode")) {
    return with_chosen_scope(arguments, stored);
  }
  spec::Settings settings;
  for (const auto& [flag, text] :
       {std::pair("metric", metric), std::pair("mode", arguments.find("mode").value_or(""))}) {
    if (!text.empty()) {
      spec::Setting& setting = settings.by_key[flag];
      setting.name = std::string("--") + flag;
      setting.value = spec::scalar_item(text, setting.place);
      setting.is_flag = true;
    }
  }
  Objective objective = spec::read_objective(settings);
  if (objective.empty()) {
    throw InputError("say what to judge trials by, as in --metric loss --mode min");
  }
  objective.scope = metric == stored.metric ? stored.scope : Scope::Last;
  return with_chosen_scope(arguments, objective);
}

SimulationOptions read_simulation_options(const Arguments& arguments, bool is_table) {
  auto options = read_shared_options<SimulationOptions>(arguments);
  options.shuffle = is_table;
  const auto read_amount = [&](const char* flag, double& option) {
    if (const std::optional<spec::Setting> setting = arguments.setting(flag)) {
      option = setting->amount();
    }
  };
  read_count(arguments, "num-samples", options.num_samples, 1);
  read_count(arguments, "max-failures", options.max_failures, 0, 1000);
  read_count(arguments, "checkpoint-freq", options.checkpoint_iterations, 0);
  read_amount("stragglers", options.stragglers);
  read_amount("slowdown", options.slowdown);
  read_amount("failure-probability", options.failure_probability);
  if (const std::optional<spec::Setting> order = arguments.setting("order")) {
    options.shuffle = order->one_of({"given", "random"}) == "random";
  }
  if (const std::optional<spec::Setting> confirm = arguments.setting("confirm")) {
    options.confirm = spec::confirmation_in(*confirm);
  }
  if (!arguments.has("repeats") && !is_table && !options.shuffle && options.stragglers == 0 &&
      options.failure_probability == 0) {
    options.repeats = 1;
  }
  return options;
}

/// Each built-in one, with its rungs fitted to the curves.
std::vector<MethodChoice> usual_schedulers(const detail::CurveSource& curves) {
  double longest = 1;
  for (std::size_t curve = 0; curve < curves.curves(); ++curve) {
    if (const std::size_t steps = curves.steps(curve); steps > 0) {
      const Result last = curves.step(curve, steps - 1).result;
      longest =
          std::max(longest, last.number("training_iteration").value_or(static_cast<double>(steps)));
    }
  }
  const Value halving{{"max_t", static_cast<std::int64_t>(longest)}, {"reduction_factor", 3}};
  return {{"FIFO"},
          {"MedianStopping", {{"time_attr", "training_iteration"}, {"grace_period", 1}}},
          {"AsyncHyperBand", halving},
          {"PromotingHyperBand", halving},
          {"HyperBand", halving},
          {"auto", {{"max_t", static_cast<std::int64_t>(longest)}}}};
}

/// `kind` is scheduler or searcher. Options belong to the one before them, or else to the first.
std::vector<MethodChoice> named_methods(const Arguments& arguments, const std::string& kind) {
  std::vector<MethodChoice> choices;
  for (const auto& [flag, text] : arguments.flags) {
    if (flag != kind && flag != kind + "-config") {
      continue;
    }
    if (choices.empty() || (flag == kind && !choices.back().name.empty())) {
      choices.emplace_back();
    }
    if (flag == kind) {
      choices.back().name = text;
      continue;
    }
    const spec::Setting options = *Arguments{.flags = {{flag, text}}}.setting(flag);
    if (options.value.kind != Value::Kind::Map) {
      options.must_be(fmt::format("a map of the {}'s options", kind));
    }
    choices.back().options = options.value.to_value();
  }
  if (!choices.empty() && choices.back().name.empty()) {
    throw InputError(fmt::format("--{0}-config needs a --{0}", kind));
  }
  return choices;
}

std::vector<AnyScheduler> schedulers_of(const std::vector<MethodChoice>& choices,
                                        const Registry& registry) {
  std::vector<AnyScheduler> schedulers;
  for (const auto& [name, own] : choices) {
    const bool is_registered = std::ranges::count(registry.scheduler_names(), name) > 0;
    const std::string known_as = is_registered ? name : spec::own_scheduler_name(name);
    if (known_as == "PopulationBasedTraining") {
      throw InputError(known_as + " changes trials' configs, which recorded curves cannot follow");
    }
    schedulers.push_back(registry.scheduler(known_as, own));
  }
  return schedulers;
}

void save_plot(const Arguments& arguments, const std::function<void(std::ostream&)>& write) {
  if (!arguments.has("plot")) {
    return;
  }
  const std::string file = *arguments.find("plot");
  std::ofstream out(file);
  write(out);
  out.close();
  if (!out) {
    throw StorageError(fmt::format("cannot write the plot '{}': {}", file,
                                   std::generic_category().message(errno)));
  }
}

void compare_schedulers(const Arguments& arguments, Registry& registry) {
  refuse_flags(arguments, {"searcher", "searcher-config", "steps", "time-budget", "no-pause"},
               "needs a task: a YAML or JSON file with a table and its space");
  const std::filesystem::path source = arguments.positional.front();
  std::optional<Analysis> experiment;
  if (std::error_code absent; std::filesystem::is_directory(source, absent)) {
    experiment = Analysis::open(source);
  }
  SimulationOptions options = read_simulation_options(arguments, !experiment);
  options.objective = objective_to_simulate(arguments, experiment);
  if (experiment) {
    options.constraints = experiment->constraints();
  }
  std::vector<MethodChoice> choices = named_methods(arguments, "scheduler");
  std::vector<RecordedConfig> configs;
  std::optional<CurveTable> table;
  if (experiment) {
    configs = curves_of(*experiment);
    experiment.reset();
  } else {
    table.emplace(source, options.objective.metric);
  }
  if (choices.empty()) {
    choices = table ? usual_schedulers(detail::CurveTableAccess::curves(*table))
                    : usual_schedulers(*detail::source_of(configs));
  }

  load_named_plugins(arguments, registry);
  spec::add_built_in_methods(registry);
  const std::vector<AnyScheduler> schedulers = schedulers_of(choices, registry);
  std::vector<SimulationReport> reports;
  for (const MethodChoice& choice : choices) {
    const AnyScheduler& scheduler = schedulers[reports.size()];
    SimulationReport& report = reports.emplace_back(table ? simulate(scheduler, *table, options)
                                                          : simulate(scheduler, configs, options));
    report.name = choice.label(choices, report.name);
    for (const std::string& warning : report.warnings) {
      print_remark(report.name + ": " + warning);
    }
  }
  arguments.has("json") ? print_simulation_json(reports) : print_simulation_table(reports);
  save_plot(arguments, [&](std::ostream& out) { write_plot(out, reports, options.objective); });
}

std::vector<Task> read_tasks(const Arguments& arguments) {
  std::vector<Task> tasks;
  spec::Notices notices;
  tasks.reserve(arguments.positional.size());
  for (const std::string& file : arguments.positional) {
    tasks.push_back(spec::read_task(file, notices));
  }
  print_notices(notices);
  return tasks;
}

/// Each searcher with each scheduler.
void compare_methods(const Arguments& arguments, Registry& registry) {
  refuse_flags(arguments, {"metric", "mode", "scope"},
               "is not for tasks, whose files have that key");
  refuse_flags(arguments,
               {"num-samples", "order", "stragglers", "slowdown", "failure-probability",
                "max-failures", "checkpoint-freq", "confirm"},
               "is for curves, and not for tasks");
  auto options = read_shared_options<TaskOptions>(arguments);
  read_count(arguments, "steps", options.steps, 1, 10'000'000);
  if (const std::optional<spec::Setting> budget = arguments.setting("time-budget")) {
    refuse_flags(arguments, {"steps"}, "and --time-budget exclude each other");
    options.seconds = budget->seconds();
  }
  options.can_save = !arguments.has("no-pause");
  std::vector<MethodChoice> searchers = named_methods(arguments, "searcher");
  std::vector<MethodChoice> choices = named_methods(arguments, "scheduler");
  const std::vector<Task> tasks = read_tasks(arguments);
  if (searchers.empty()) {
    searchers = {{"random"}, {"tpe"}, {"auto"}};
  }
  if (choices.empty()) {
    const bool has_curves =
        std::ranges::any_of(tasks, [](const Task& task) { return task.max_steps() > 1; });
    choices = {{has_curves ? "auto" : "FIFO"}};
  }

  load_named_plugins(arguments, registry);
  spec::add_built_in_methods(registry);
  const std::vector<AnyScheduler> schedulers = schedulers_of(choices, registry);
  std::vector<AnySearcher> made;
  made.reserve(searchers.size());
  for (const auto& [name, own] : searchers) {
    made.push_back(registry.searcher(name, own));
  }
  std::vector<MethodReport> reports;
  for (std::size_t i = 0; i < searchers.size(); ++i) {
    for (std::size_t k = 0; k < choices.size(); ++k) {
      reports.push_back(simulate(made[i], schedulers[k], tasks, options));
      reports.back().name = searchers[i].label(searchers, searchers[i].name) + ", " +
                            choices[k].label(choices, choices[k].name);
    }
  }
  arguments.has("json") ? print_regrets_json(reports) : print_regrets_table(reports);
  save_plot(arguments, [&](std::ostream& out) { write_plot(out, reports); });
}

int simulate_from_arguments(const Arguments& arguments, Registry& registry) {
  if (const std::string plot = arguments.find("plot").value_or(".svg"); !plot.ends_with(".svg")) {
    throw InputError(
        fmt::format("--plot is '{}', but must be a file name that ends in .svg", plot));
  }
  const auto curves = std::ranges::find_if(arguments.positional, [](const std::string& path) {
    std::error_code absent;
    return !spec::is_task_file(path) || std::filesystem::is_directory(path, absent);
  });
  if (curves == arguments.positional.end()) {
    compare_methods(arguments, registry);
  } else if (arguments.positional.size() == 1) {
    compare_schedulers(arguments, registry);
  } else {
    throw InputError(fmt::format(
        "only tasks can be simulated together, and '{}' is no YAML or JSON file", *curves));
  }
  return 0;
}

}  // namespace

Command simulate_command() {
  const std::string what = "What to compare";
  const std::string how = "The simulated run";
  const std::string tasks = "Only for tasks";
  // clang-format off
  return {
      .name = "simulate",
      .summary = "Compare schedulers and searchers on recorded runs",
      .usages = {"CURVES --metric FIELD --mode min|max [FLAG...]", "TASK... [FLAG...]"},
      .flags = {
          {.name = "metric", .value_name = "FIELD", .help = "The column or result field to judge trials by", .group = what},
          {.name = "mode", .value_name = "min|max", .help = "Whether lower or higher is better", .choices = {"min", "max"}, .group = what},
          {.name = "scope", .value_name = "last|best", .help = "Whether a trial's last or its best step counts", .choices = {"last", "best"}, .group = what},
          {.name = "scheduler", .value_name = "NAME", .help = "May be repeated. Without it, the built-in ones are compared",
           .choices = {"FIFO", "auto", "MedianStopping", "AsyncHyperBand", "PromotingHyperBand", "HyperBand"}, .group = what},
          {.name = "scheduler-config", .value_name = "JSON", .help = "The options of the scheduler before it", .group = what},
          {.name = "plugin", .value_name = "FILE", .help = "A library that registers methods; may be repeated", .group = what},
          {.name = "workers", .value_name = "N", .help = "Trials that run at once (1)", .group = how},
          {.name = "repeats", .value_name = "N", .help = "Runs to take the means of (20, or 1 if they would not differ)", .group = how},
          {.name = "seed", .value_name = "N", .help = "Decides the orders, the seeds' curves and the faults (0)", .group = how},
          {.name = "num-samples", .value_name = "N", .help = "Configs to try in each run (all)", .group = how},
          {.name = "order", .value_name = "given|random", .help = "Of the configs: random for a table, as given for an experiment",
           .choices = {"given", "random"}, .group = how},
          {.name = "stragglers", .value_name = "SHARE", .help = "The share of trials that are slow (0)", .group = how},
          {.name = "slowdown", .value_name = "FACTOR", .help = "How slow they are (10)", .group = how},
          {.name = "failure-probability", .value_name = "CHANCE", .help = "The chance that a step fails (0)", .group = how},
          {.name = "max-failures", .value_name = "N", .help = "Retries for each trial (3)", .group = how},
          {.name = "checkpoint-freq", .value_name = "N", .help = "Iterations between checkpoints (0: never)", .group = how},
          {.name = "confirm", .value_name = "JSON", .help = "Run the best few again on other seeds' curves, as in rung run", .group = how},
          {.name = "searcher", .value_name = "NAME", .help = "May be repeated; each is run with each scheduler (random, tpe and auto)",
           .choices = spec::built_in_searcher_names(), .group = tasks},
          {.name = "searcher-config", .value_name = "JSON", .help = "The options of the searcher before it", .group = tasks},
          {.name = "steps", .value_name = "N", .help = "The budget of each run (100, or 20 times the longest curve)", .group = tasks},
          {.name = "time-budget", .value_name = "SECONDS", .help = "A budget in simulated time instead", .group = tasks},
          {.name = "no-pause", .help = "As if trials could not save", .group = tasks},
          {.name = "json", .help = "A line with one object for each method", .group = "Output"},
          {.name = "plot", .value_name = "FILE", .help = "Draw the best so far against cost, as SVG", .group = "Output"}},
      .positional = {"CURVES"},
      .repeats_positional = true,
      .examples = {
          {"What ASHA would have saved on a finished run",
           "rung simulate rung_results/mlp --scheduler AsyncHyperBand"},
          {"The built-in schedulers on a table",
           "rung simulate curves.csv --metric loss --mode min --workers 8 --plot curves.svg"},
          {"Two searchers on several tasks",
           "rung simulate mlp.yaml kernel.yaml --searcher tpe --searcher auto --steps 50"}},
      .run = simulate_from_arguments,
      .details = {"CURVES is an experiment's directory, or a CSV file with a row for each step and the "
                  "columns config_id, epoch and the metric, and optionally seed and seconds.",
                  "A TASK is a YAML or JSON file with the keys table, metric, mode and config. Its table "
                  "is such a CSV file, with a column for each parameter of the config."}};
  // clang-format on
}

}  // namespace rung::cli
