#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>
#include <utility>

#include "cli/commands/command.hpp"
#include "cli/commands/listing_choices.hpp"
#include "cli/commands/run_log.hpp"
#include "cli/commands/simulate_output.hpp"
#include "cli/spec/built_in_methods.hpp"
#include "cli/spec/goal_readers.hpp"
#include "cli/spec/objective_reader.hpp"
#include "rung/error.hpp"
#include "tools/simulate/curve_source.hpp"

namespace rung::cli {
namespace {

struct SchedulerChoice {
  std::string name = {};
  Value options = Value::map();
};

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
  SimulationOptions options{.shuffle = is_table};
  const auto read_integer = [&]<class T>(const char* flag, T& option, std::int64_t low,
                                         std::int64_t high) {
    if (const std::optional<spec::Setting> setting = arguments.setting(flag)) {
      option = static_cast<T>(setting->integer(low, high));
    }
  };
  const auto read_amount = [&](const char* flag, double& option) {
    if (const std::optional<spec::Setting> setting = arguments.setting(flag)) {
      option = setting->amount();
    }
  };
  constexpr std::int64_t any = std::numeric_limits<std::int64_t>::max();
  read_integer("workers", options.workers, 1, any);
  read_integer("repeats", options.repeats, 1, 100'000);
  read_integer("seed", options.seed, 0, any);
  read_integer("num-samples", options.num_samples, 1, any);
  read_integer("max-failures", options.max_failures, 0, 1000);
  read_integer("checkpoint-freq", options.checkpoint_iterations, 0, any);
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
std::vector<SchedulerChoice> usual_schedulers(const detail::CurveSource& curves) {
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
          {"HyperBand", halving}};
}

/// Options belong to the scheduler before them, or else to the first.
std::vector<SchedulerChoice> named_schedulers(const Arguments& arguments) {
  std::vector<SchedulerChoice> choices;
  for (const auto& [flag, text] : arguments.flags) {
    if (flag != "scheduler" && flag != "scheduler-config") {
      continue;
    }
    if (choices.empty() || (flag == "scheduler" && !choices.back().name.empty())) {
      choices.emplace_back();
    }
    if (flag == "scheduler") {
      choices.back().name = text;
      continue;
    }
    const spec::Setting options = *Arguments{.flags = {{flag, text}}}.setting(flag);
    if (options.value.kind != Value::Kind::Map) {
      options.must_be("a map of the scheduler's options");
    }
    choices.back().options = options.value.to_value();
  }
  if (!choices.empty() && choices.back().name.empty()) {
    throw InputError("--scheduler-config needs a --scheduler");
  }
  return choices;
}

std::vector<AnyScheduler> schedulers_of(const std::vector<SchedulerChoice>& choices,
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

void save_plot(const std::string& file, const std::vector<SimulationReport>& reports,
               const Objective& objective) {
  std::ofstream out(file);
  write_plot(out, reports, objective);
  out.close();
  if (!out) {
    throw StorageError(fmt::format("cannot write the plot '{}': {}", file,
                                   std::generic_category().message(errno)));
  }
}

int simulate_from_arguments(const Arguments& arguments, Registry& registry) {
  const std::filesystem::path source = arguments.positional.front();
  const std::optional<std::string> plot = arguments.find("plot");
  if (plot && !plot->ends_with(".svg")) {
    throw InputError(
        fmt::format("--plot is '{}', but must be a file name that ends in .svg", *plot));
  }
  std::optional<Analysis> experiment;
  if (std::error_code absent; std::filesystem::is_directory(source, absent)) {
    experiment = Analysis::open(source);
  }
  SimulationOptions options = read_simulation_options(arguments, !experiment);
  options.objective = objective_to_simulate(arguments, experiment);
  if (experiment) {
    options.constraints = experiment->constraints();
  }
  std::vector<SchedulerChoice> choices = named_schedulers(arguments);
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
  for (const auto& [name, own] : choices) {
    const AnyScheduler& scheduler = schedulers[reports.size()];
    SimulationReport& report = reports.emplace_back(table ? simulate(scheduler, *table, options)
                                                          : simulate(scheduler, configs, options));
    if (std::ranges::count(choices, name, &SchedulerChoice::name) > 1 && own != Value::map()) {
      report.name += ' ' + to_string(own);
    }
    for (const std::string& warning : report.warnings) {
      print_remark(report.name + ": " + warning);
    }
  }
  arguments.has("json") ? print_simulation_json(reports) : print_simulation_table(reports);
  if (plot) {
    save_plot(*plot, reports, options.objective);
  }
  return 0;
}

}  // namespace

Command simulate_command() {
  const std::string what = "What to compare";
  const std::string how = "The simulated run";
  // clang-format off
  return {
      .name = "simulate",
      .summary = "Compare schedulers on recorded learning curves",
      .usages = {"CURVES --metric FIELD --mode min|max [FLAG...]"},
      .flags = {
          {.name = "metric", .value_name = "FIELD", .help = "The column or result field to judge trials by", .group = what},
          {.name = "mode", .value_name = "min|max", .help = "Whether lower or higher is better", .choices = {"min", "max"}, .group = what},
          {.name = "scope", .value_name = "last|best", .help = "Whether a trial's last or its best step counts", .choices = {"last", "best"}, .group = what},
          {.name = "scheduler", .value_name = "NAME", .help = "May be repeated. Without it, the built-in ones are compared",
           .choices = {"FIFO", "MedianStopping", "AsyncHyperBand", "PromotingHyperBand", "HyperBand"}, .group = what},
          {.name = "scheduler-config", .value_name = "JSON", .help = "The options of the scheduler before it", .group = what},
          {.name = "plugin", .value_name = "FILE", .help = "A library that registers schedulers; may be repeated", .group = what},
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
          {.name = "json", .help = "A line with one object for each scheduler", .group = "Output"},
          {.name = "plot", .value_name = "FILE", .help = "Draw the best so far against cost, as SVG", .group = "Output"}},
      .positional = {"CURVES"},
      .examples = {
          {"What ASHA would have saved on a finished run",
           "rung simulate rung_results/mlp --scheduler AsyncHyperBand"},
          {"The built-in schedulers on a table",
           "rung simulate curves.csv --metric loss --mode min --workers 8 --plot curves.svg"}},
      .run = simulate_from_arguments,
      .details = {"CURVES is an experiment's directory, or a CSV file with a row for each step and the "
                  "columns config_id, epoch and the metric, and optionally seed and seconds."}};
  // clang-format on
}

}  // namespace rung::cli
