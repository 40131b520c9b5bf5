#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rl/base/catalog_entries.hpp"
#include "rl/settings/settings.hpp"
#include "rung/detail/environment_variable.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/detail/upload.hpp"
#include "rung/error.hpp"
#include "rung/image.hpp"

namespace rung::rl::detail {
namespace {

void read_task(Keys& keys, Task& task) {
  const std::optional<ConfigEntry> env = keys.find({"env"});
  if (!env) {
    throw InputError(ErrorDetails{
        .key = "env",
        .message = "the config has no 'env'; set it to an environment, such as CartPole-v1"});
  }
  task.env = env->text();
  task.env_config = keys.map({"env_config"});
  if (const auto processes = keys.find({"env_processes"})) {
    const std::int64_t one_each = most_copies;
    task.processes = static_cast<std::size_t>(processes->value.kind() == Value::Kind::Integer
                                                  ? processes->integer(0, one_each)
                                                  : one_each * static_cast<int>(processes->flag()));
  }
  task.timeout_seconds =
      keys.real({"env_timeout_s"}, task.timeout_seconds, {.low = 1e-3, .high = 1e9});
}

/// Empty if it is not given.
std::string read_local_path(Keys& keys, std::string_view key) {
  const std::optional<ConfigEntry> given = keys.find({key});
  if (!given) {
    return "";
  }
  const std::string& path = given->text();
  if (rung::detail::is_uri(path)) {
    given->refuse("it must be a path on this machine");
  }
  const std::string home = rung::detail::environment_variable("HOME");
  return path.starts_with("~/") && !home.empty() ? home + path.substr(1) : path;
}

void read_rendering(Keys& keys, RenderSettings& rendering) {
  if (const auto mode = keys.find({"mode"})) {
    rendering.mode =
        static_cast<RenderSettings::Mode>(mode->choice({"train", "render", "train_and_render"}));
  }
  rendering.seconds = keys.real({"render_secs"}, rendering.seconds, at_least_zero);
  if (const auto dir = keys.find({"render_dir"}); dir && rung::detail::is_uri(dir->text())) {
    rendering.dir = dir->text();
    rung::detail::check_upload_dir(rendering.dir);
  } else {
    rendering.dir = read_local_path(keys, "render_dir");
  }
  rendering.max_steps = keys.integer({"render_max_steps"}, rendering.max_steps, 1);
  if (rendering.mode == RenderSettings::Mode::Train) {
    keys.ignore({"render_secs", "render_dir", "render_max_steps"},
                "has no effect unless 'mode' is render or train_and_render");
  } else {
    // Without giflib this throws, so the run is refused before it trains.
    static_cast<void>(GifEncoder());
  }
}

/// `tf.train.AdamOptimizer` is `adam`.
std::string plain_optimizer_name(const std::string& written) {
  std::string name = lower_case(written.substr(written.rfind('.') + 1));
  if (constexpr std::string_view suffix = "optimizer"; name.ends_with(suffix)) {
    name.resize(name.size() - suffix.size());
  }
  return name == "gradientdescent" || name == "momentum" ? "sgd" : name;
}

void read_built_in_optimizer(Keys& keys, const std::string& name, OptimizerRule& rule) {
  using enum OptimizerRule::Kind;
  constexpr Range decay = {.high = 0.999999};
  constexpr Range epsilon = {.low = 1e-30};
  if (name == "sgd") {
    rule.kind = Sgd;
    rule.beta1 = keys.real({"optimizer_config/momentum"}, 0, decay);
  } else if (name == "rmsprop") {
    rule.kind = RmsProp;
    rule.beta2 = keys.real({"optimizer_config/decay"}, 0.99, decay);
    rule.epsilon = keys.real({"optimizer_config/epsilon"}, rule.epsilon, epsilon);
  } else {
    rule.beta1 = keys.real({"optimizer_config/beta1"}, rule.beta1, decay);
    rule.beta2 = keys.real({"optimizer_config/beta2"}, rule.beta2, decay);
    rule.epsilon = keys.real({"optimizer_config/epsilon", "adam_epsilon"}, rule.epsilon, epsilon);
  }
}

void read_optimizer(Keys& keys, const Catalog& catalog, Settings& settings) {
  settings.learning_rate = keys.schedule({"lr", "sgd_stepsize", "learning_rate"}, "lr_schedule",
                                         settings.learning_rate.at(0), at_least_zero);
  OptimizerRule& rule = settings.optimizer;
  rule.max_norm =
      static_cast<float>(keys.real({"grad_clip", "grad_norm_clipping"}, rule.max_norm, above_zero));
  // RLlib's own default is an empty map.
  const std::optional<ConfigEntry> name = keys.find({"optimizer"});
  if (name &&
      std::ranges::any_of(std::array{"num_replay_buffer_shards", "max_weight_sync_delay"},
                          [&](const char* key) { return name->value.find(key) != nullptr; })) {
    keys.ignore({"optimizer"}, "has options for RLlib's replay shards, and is ignored");
  } else if (name && name->value != Value::map()) {
    const auto& own = entries_of(catalog).optimizers;
    if (const auto found = own.find(name->text()); found != own.end()) {
      settings.optimizer_name = found->first;
      rule.kind = OptimizerRule::Kind::Custom;
      rule.custom = found->second(keys.map({"optimizer_config"}));
      if (!rule.custom.update) {
        name->refuse("its maker gave no update function");
      }
      return;
    }
    settings.optimizer_name = plain_optimizer_name(name->text());
    const std::vector<std::string> built_in{"adam", "rmsprop", "sgd"};
    if (std::ranges::count(built_in, settings.optimizer_name) == 0) {
      name->refuse(
          rung::detail::suggest_names(name->text(), names_in(own, built_in), "optimisers"));
    }
  }
  read_built_in_optimizer(keys, settings.optimizer_name, rule);
}

void read_filters(Keys& keys, FilterSettings& filters) {
  if (const auto filter = keys.find({"observation_filter"})) {
    filters.standardises = filter->choice({"NoFilter", "MeanStdFilter"}) == 1;
  }
  if (const auto filter = keys.find({"reward_filter"})) {
    filters.reward_scale =
        static_cast<RewardScale>(filter->choice({"NoFilter", "StdFilter", "ReturnStdFilter"}));
  }
  if (const auto clip = keys.find({"clip_rewards"})) {
    if (clip->value.kind() == Value::Kind::Bool || clip->value.kind() == Value::Kind::Text) {
      filters.keeps_only_sign = clip->flag();
      // A flag also replaces an algorithm's default limit.
      filters.reward_clip = FilterSettings().reward_clip;
    } else {
      filters.keeps_only_sign = false;
      filters.reward_clip = clip->real(above_zero);
    }
  }
  filters.normalises_ranges = keys.flag({"normalize_ranges"}, filters.normalises_ranges);
  filters.scales_actions =
      keys.flag({"normalize_actions"}, filters.scales_actions || filters.normalises_ranges);
  filters.clips_actions = keys.flag({"clip_actions"}, filters.clips_actions);
}

void read_evaluation(Keys& keys, Settings& settings) {
  EvaluationSettings& evaluation = settings.evaluation;
  evaluation.interval = keys.integer({"evaluation_interval"}, evaluation.interval);
  if (const auto duration = keys.find({"evaluation_duration"});
      duration && duration->value == Value("auto")) {
    duration->refuse(
        "rung evaluates between iterations and not during one, so give a number of episodes");
  }
  evaluation.episodes =
      keys.integer({"evaluation_duration", "evaluation_num_episodes", "eval_episodes"},
                   evaluation.episodes, 0, most_copies);
  keys.allow_only("evaluation_duration_unit", "episodes", "rung evaluates whole episodes");
  evaluation.explore = keys.flag({"evaluation_config/explore"}, evaluation.explore);
  evaluation.env_config = settings.task.env_config;
  const Config changes = keys.map({"evaluation_config/env_config"});
  const std::function<void(const Value&, const std::string&)> merge = [&](const Value& map,
                                                                          const std::string& at) {
    for (const Field& field : map.fields()) {
      if (field.value.kind() == Value::Kind::Map) {
        merge(field.value, at + field.key + '/');
      } else {
        evaluation.env_config = evaluation.env_config.with(at + field.key, field.value);
      }
    }
  };
  merge(changes.to_value(), "");
}

void read_placement(Keys& keys, PlacementRequest& request) {
  if (const auto backend = keys.find({"backend"})) {
    request.backend = static_cast<Backend>(backend->choice({"auto", "eigen", "torch"}));
  }
  request.needs_gpu = keys.flag({"use_gpu"}, false);
  request.gpu_share = keys.real({"num_gpus"}, keys.flag({"gpu"}, false) ? 1 : 0, at_least_zero);
  request.is_logged = keys.flag({"log_device_placement"}, false);
}

/// RLlib's default is a map of empty hooks, or one of its own classes that does nothing.
bool names_no_callbacks(const Value& value) {
  if (value.kind() == Value::Kind::Map) {
    return std::ranges::all_of(value.fields(), &Value::is_null, &Field::value);
  }
  const auto has = [&](const char* part) {
    return value.kind() == Value::Kind::Text && value.text().find(part) != std::string::npos;
  };
  return has("ray.rllib.") && (has(".DefaultCallbacks") || has(".RLlibCallback"));
}

template <class Table>
const auto& registered(const Table& table, const ConfigEntry& name, const std::string& plural) {
  const auto found = table.find(name.text());
  if (found == table.end()) {
    name.refuse(table.empty() ? fmt::format("no {} are registered; Python code cannot be loaded, "
                                            "so write it in C++ and add it to a rung::rl::Catalog",
                                            plural)
                              : rung::detail::suggest_names(name.text(), names_in(table), plural));
  }
  return found->second;
}

}  // namespace

void read_shared_keys(Keys& keys, const Catalog& catalog, Settings& settings) {
  // A grid over `run` puts it into the config, and --n_gpus puts itself there.
  keys.find({"run"});
  keys.find({"n_gpus"});
  read_task(keys, settings.task);
  settings.gamma = keys.real({"gamma", "discount"}, settings.gamma, unit_interval);
  if (const auto seed = keys.find({"seed"})) {
    settings.seed = static_cast<std::uint64_t>(seed->integer(0, most_steps));
  }
  settings.ignores_ends = keys.flag({"no_done_at_end"}, false);
  read_optimizer(keys, catalog, settings);
  read_filters(keys, settings.filters);
  read_evaluation(keys, settings);
  read_placement(keys, settings.placement);
  read_model_keys(keys, catalog, settings);
  read_rendering(keys, settings.rendering);
  settings.output = read_local_path(keys, "output");
  settings.previous_stage = read_local_path(keys, "previous_stage");
  // 0 until the previous stage's is known.
  settings.network.stage = static_cast<int>(
      keys.integer({"stage"}, settings.previous_stage.empty() ? 1 : 0, 1, 1'000'000));
  if (const auto callbacks = keys.find({"callbacks", "callbacks_class"});
      callbacks && !names_no_callbacks(callbacks->value)) {
    settings.make_callbacks = registered(entries_of(catalog).callbacks, *callbacks, "callbacks");
    settings.callbacks_config = keys.map({"callbacks_config"});
  }
}

}  // namespace rung::rl::detail
