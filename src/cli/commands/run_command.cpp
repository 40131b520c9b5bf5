#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <utility>

#include "cli/commands/command.hpp"
#include "cli/commands/gpu_choice.hpp"
#include "cli/commands/run_dry.hpp"
#include "cli/commands/run_launch.hpp"
#include "cli/commands/run_log.hpp"
#include "cli/spec/experiment_file.hpp"
#include "cli/spec/keys.hpp"
#include "cli/spec/layers.hpp"
#include "os/process/quiet_signals.hpp"
#include "rung/error.hpp"

namespace rung::cli {
namespace {

/// These belong to the command, and not to an experiment.
std::vector<Flag> own_run_flags() {
  return {
      {.name = "config-file",
       .letter = 'f',
       .value_name = "FILE",
       .help = "A YAML or JSON file of experiments; may be repeated"},
      {.name = "dry-run", .help = "Print one JSON line for each trial, and run nothing"},
      {.name = "gpu",
       .value_name = "LIST",
       .help = "Use only these GPUs, such as 0,1, and give each trial all of them"},
      {.name = "verbose",
       .letter = 'v',
       .help = "A line when a trial starts, saves, pauses or ends; -vv adds each result"},
  };
}

std::string help_of(const spec::Key& key) {
  std::string help;
  if (key.list_choices != nullptr) {
    for (const std::string& choice : key.list_choices()) {
      help += fmt::format("{}{}, ", choice, help.empty() ? " (the default)" : "");
    }
  }
  return help.append(key.help);
}

void add_flags_of(const spec::Key& key, std::vector<Flag>& flags) {
  const Flag first{
      .name = spec::flag_of(key).substr(2),
      .value_name = std::string(key.value_name),
      .help = help_of(key),
      .choices = key.list_choices != nullptr ? key.list_choices() : spec::words_in(key.choices),
      .group = std::string(key.group)};
  flags.push_back(first);
  const auto add_another = [&](std::string_view name, std::string help, std::string group) {
    flags.push_back({.name = spec::with_dashes(name),
                     .value_name = first.value_name,
                     .help = std::move(help),
                     .choices = first.choices,
                     .group = std::move(group)});
  };
  if (!key.synonym.empty()) {
    add_another(key.synonym, "The same as --" + first.name, first.group);
  }
  for (const std::string& name : spec::words_in(key.old_names)) {
    add_another(name, "The same as --" + first.name, "");
  }
  if (key.form == spec::FlagForm::Switch) {
    add_another("no-" + first.name, "Undo a file's " + std::string(key.name), "");
  }
}

std::vector<spec::Specification> read_specifications(const Arguments& arguments,
                                                     spec::Notices& notices) {
  const std::vector<Flag> own = own_run_flags();
  std::vector<std::pair<std::string, std::string>> overrides;
  std::vector<spec::Settings> experiments;
  for (const auto& [name, value] : arguments.flags) {
    if (name == "config-file") {
      std::ranges::move(spec::experiments_in(spec::read_document(value, notices), notices),
                        std::back_inserter(experiments));
    } else if (name == "gpu") {
      overrides.emplace_back("n_gpus", std::to_string(pick_gpus(value)));
    } else if (std::ranges::count(own, name, &Flag::name) == 0) {
      overrides.emplace_back(name, value);
    }
  }
  if (experiments.empty()) {
    experiments.emplace_back();
  }
  const spec::Settings flags = spec::read_flag_layer(overrides, arguments.program, notices);
  std::vector<spec::Specification> specs;
  for (spec::Settings& settings : spec::overlay(std::move(experiments), flags, notices)) {
    specs.push_back(spec::specify(std::move(settings)));
  }
  spec::check_names_differ(specs);
  return specs;
}

int run_from_arguments(const Arguments& arguments, Registry& registry,
                       const std::filesystem::path& rl_plugin) {
  // A closed pipe, as after `head`, must neither end the run nor change its exit status.
  detail::outlast(SIGPIPE);
  spec::Notices notices;
  std::vector<spec::Specification> specs;
  try {
    specs = read_specifications(arguments, notices);
  } catch (const InputError&) {
    // A notice, such as one of a repeated key, may explain the error.
    print_notices(notices);
    throw;
  }
  specs[0].notices.insert(specs[0].notices.begin(), notices.begin(), notices.end());
  if (arguments.has("dry-run")) {
    list_trials(std::move(specs), registry);
    return 0;
  }
  const auto verbosity = std::ranges::count_if(
      arguments.flags, [](const auto& flag) { return flag.first == "verbose"; });
  return launch(std::move(specs), registry, rl_plugin, static_cast<int>(verbosity));
}

}  // namespace

Command run_command(const std::filesystem::path& rl_plugin) {
  std::vector<Flag> flags = own_run_flags();
  for (const spec::Key& key : spec::experiment_keys()) {
    if (key.form != spec::FlagForm::None) {
      add_flags_of(key, flags);
    }
  }
  return {
      .name = "run",
      .summary = "Run the experiments of a file, or one that flags describe",
      .usages = {"-f FILE [flags]", "--run NAME [flags]", "[flags] -- PROGRAM [ARG...]"},
      .flags = std::move(flags),
      .takes_program = true,
      .examples = {{"See the trials that a file stands for", "rung run -f tune.yaml --dry-run"},
                   {"Run it in worker processes, or carry it on",
                    "rung run -f tune.yaml --executor process --resume"},
                   {"Tune a program that prints lines such as: RUNG {\"loss\": 0.3}",
                    R"(rung run --config '{"lr": {"loguniform": [1e-4, 1]}}' --num-samples 20 )"
                    "--metric loss --mode min -- ./train --lr '{lr}'"},
                   {"Stop the bad trials of a plug-in's trainable early",
                    "rung run -f tune.yaml --plugin ./libmlp.so --scheduler AsyncHyperBand "
                    R"(--scheduler-config '{"max_t": 27}')"}},
      .run = [rl_plugin](
                 const Arguments& given,
                 Registry& registry) { return run_from_arguments(given, registry, rl_plugin); },
      .details = {"Each flag below the first group is also a key of an experiment file, with _ for "
                  "-. A flag overrides the file, --config merges into it, and --no-NAME turns off "
                  "a switch that the file sets.",
                  "A search space is one of {\"grid_search\": [...]}, {\"choice\": [...]}, "
                  "{\"uniform\": [a, b]}, and likewise loguniform, randint, lograndint, randn and "
                  "their q forms.",
                  "Exit status: 0 done, 1 a trial or the storage failed, 2 bad input, 130 "
                  "interrupted and resumable."}};
}

}  // namespace rung::cli
