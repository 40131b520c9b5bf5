// `rung eval` and `rung play`.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "cli/commands/command.hpp"
#include "cli/commands/console.hpp"
#include "cli/commands/eval_source.hpp"
#include "cli/commands/rl_plugin.hpp"
#include "cli/commands/run_log.hpp"
#include "cli/spec/document.hpp"
#include "core/text/json_text.hpp"
#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::cli {
namespace {

void add_whole_number(const Arguments& arguments, const std::string& flag, int least,
                      Value& request) {
  const std::optional<std::string> text = arguments.find(flag);
  if (!text) {
    return;
  }
  const std::optional<int> number = detail::parse_number<int>(*text);
  if (!number || *number < least) {
    throw InputError(fmt::format("--{} is '{}', but must be a whole number from {} to {}", flag,
                                 *text, least, std::numeric_limits<int>::max()));
  }
  request.set(flag, *number);
}

Value read_env_config(const std::string& text) {
  spec::Notices notices;
  Value options = spec::read_argument(text, "--env-config", notices).to_value();
  print_notices(notices);
  if (options.kind() != Value::Kind::Map) {
    throw InputError(fmt::format(R"(--env-config is {}, but must be a map, such as '{{"key": 1}}')",
                                 detail::brief(options)));
  }
  return options;
}

/// The request holds only the flags that were given, so that the evaluator's defaults apply.
Config evaluation_request(const Arguments& arguments) {
  Value request = Value::map();
  add_whole_number(arguments, "episodes", 1, request);
  add_whole_number(arguments, "seed", 0, request);
  add_whole_number(arguments, "max-steps", 1, request);
  add_whole_number(arguments, "num-cpus", 1, request);
  if (const std::optional<std::string> out = arguments.find("out")) {
    request.set("out", *out);
  }
  if (arguments.has("explore")) {
    request.set("explore", true);
  }
  if (const std::optional<std::string> env = arguments.find("env")) {
    request.set("env", *env);
  }
  if (const std::optional<std::string> options = arguments.find("env-config")) {
    request.set("env_config", read_env_config(*options));
  }
  request.set("checkpoint", saved_policy_at(arguments.positional.front()).string());
  return Config(request);
}

std::string evaluation_as_json(const Result& result) {
  std::string line;
  detail::append_json(line, Value::map({result.reported().begin(), result.reported().end()}),
                      {.quote_non_finite = true});
  return line + '\n';
}

std::string evaluation_as_table(const Result& result) {
  std::size_t width = 0;
  for (const Field& field : result.reported()) {
    width = std::max(width, field.key.size());
  }
  std::string lines;
  for (const Field& field : result.reported()) {
    const bool is_real = field.value.kind() == Value::Kind::Real;
    lines.append(field.key).append(width + 2 - field.key.size(), ' ');
    lines += is_real ? detail::significant(field.value.as<double>(), 6) : to_string(field.value);
    lines += '\n';
  }
  return lines;
}

int evaluate_policy(const Arguments& arguments, Registry& registry,
                    const std::filesystem::path& rl_plugin) {
  const Config request = evaluation_request(arguments);
  load_named_plugins(arguments, registry);
  const Result result = rl_evaluator(registry, rl_plugin)(request);
  print(arguments.has("json") ? evaluation_as_json(result) : evaluation_as_table(result));
  return 0;
}

constexpr const char* about_checkpoint =
    "CHECKPOINT is a checkpoint's directory, an export/model directory or a "
    "policy.safetensors. A trial's directory stands for its newest checkpoint, and "
    "an experiment's for that of its best trial.";

std::vector<Flag> with_policy_flags(std::vector<Flag> flags) {
  flags.insert(flags.end(),
               {{.name = "seed", .value_name = "N", .help = "Seeds the episodes and --explore"},
                {.name = "explore", .help = "Draw actions at random, instead of taking the best"},
                {.name = "env",
                 .value_name = "NAME",
                 .help = "Another environment than the one that it was trained in"},
                {.name = "env-config", .value_name = "JSON", .help = "The environment's options"},
                {.name = "plugin",
                 .value_name = "LIB",
                 .help = "A library that registers its environment or model; may be repeated"},
                {.name = "json", .help = "One JSON object"}});
  return flags;
}

}  // namespace

Command eval_command(const std::filesystem::path& rl_plugin) {
  return {.name = "eval",
          .summary = "Play episodes with a trained policy, and print its rewards",
          .usages = {"CHECKPOINT [FLAG...]"},
          .flags = with_policy_flags(
              {{.name = "episodes", .value_name = "N", .help = "Episodes to play; 10 by default"},
               {.name = "num-cpus", .value_name = "N", .help = "The most to use; all by default"}}),
          .positional = {"CHECKPOINT"},
          .examples = {{"The best trial of an experiment",
                        "rung eval rung_results/cartpole --episodes 100"},
                       {"An exported model, for a script",
                        "rung eval policy.safetensors --json | jq .episode_reward_mean"}},
          .run = [rl_plugin](
                     const Arguments& given,
                     Registry& registry) { return evaluate_policy(given, registry, rl_plugin); },
          .details = {about_checkpoint}};
}

Command play_command(const std::filesystem::path& rl_plugin) {
  return {.name = "play",
          .summary = "Render a trained policy as a GIF",
          .usages = {"CHECKPOINT --out FILE.gif [FLAG...]"},
          .flags = with_policy_flags(
              {{.name = "out", .value_name = "FILE", .help = "The GIF to write"},
               {.name = "episodes", .value_name = "N", .help = "Episodes to play; 1 by default"},
               {.name = "max-steps",
                .value_name = "N",
                .help = "The most of each episode; 10000 by default"}}),
          .positional = {"CHECKPOINT"},
          .examples = {{"The best trial of an experiment",
                        "rung play rung_results/cartpole --out cartpole.gif"}},
          .run =
              [rl_plugin](const Arguments& given, Registry& registry) {
                if (const std::string out = given.find("out").value_or("");
                    !out.ends_with(".gif") && !out.ends_with(".GIF")) {
                  throw InputError("'play' needs --out with a file name that ends in .gif");
                }
                return evaluate_policy(given, registry, rl_plugin);
              },
          .details = {about_checkpoint}};
}

}  // namespace rung::cli
