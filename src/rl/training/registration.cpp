// The algorithms as rung's trainables.

#include <fmt/core.h>

#include <algorithm>
#include <any>
#include <mutex>
#include <set>
#include <utility>

#include "rl/base/catalog_entries.hpp"
#include "rl/sampling/recording.hpp"
#include "rl/training/fused_trials.hpp"
#include "rl/training/lane.hpp"
#include "rl/training/result_fields.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/rl/policy.hpp"

namespace rung::rl {
namespace detail {
namespace {

/// A registry's trainables share one catalog, which a later plug-in may add to.
using SharedCatalog = std::shared_ptr<Catalog>;
using BuiltInMaker = std::unique_ptr<Algorithm> (*)(const Catalog&);

Named<BuiltInMaker> built_in_algorithms() {
  return {{"A2C", make_a2c},       {"A3C", make_a3c},   {"APEX", make_apex},
          {"APPO", make_appo},     {"BA3C", make_ba3c}, {"DQN", make_dqn},
          {"IMPALA", make_impala}, {"PPO", make_ppo},   {"PenaltyPPO", make_penalty_ppo},
          {"SAC", make_sac}};
}

std::vector<std::string> algorithm_names(const Catalog& catalog) {
  return names_in(entries_of(catalog).algorithms, names_in(built_in_algorithms()));
}

/// Null if the catalog has its own algorithm of that name.
std::unique_ptr<Algorithm> configured(const std::string& name, const Catalog& catalog,
                                      const Config& config) {
  if (entries_of(catalog).algorithms.contains(name)) {
    return nullptr;
  }
  std::unique_ptr<Algorithm> algorithm = built_in_algorithms().at(name)(catalog);
  algorithm->configure(config);
  return algorithm;
}

/// Python is slow to start, so each name is looked up once.
class PythonLookups {
 public:
  void check(const Algorithm& algorithm, const Catalog& catalog) {
    const Task& task = algorithm.settings().task;
    const std::scoped_lock lock(mutex_);
    if (passed_.contains(task.env)) {
      return;
    }
    try {
      algorithm.check_against(host_environment(catalog, task, {})->spec());
    } catch (const InputError&) {
      throw;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a crash is for the trial to retry.
    }
    passed_.insert(task.env);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> passed_;
};

void check_config(const Algorithm& algorithm, const Catalog& catalog, PythonLookups& lookups) {
  const Settings& settings = algorithm.settings();
  const Task& task = settings.task;
  find_recordings(settings.inputs);
  // A user's environment may be slow to make, or crash, so that is left to the trial.
  if (is_python(catalog, task.env)) {
    lookups.check(algorithm, catalog);
  } else if (!entries_of(catalog).environments.contains(task.env)) {
    algorithm.check_against(catalog.make_environment(task.env, 1, task.env_config)->spec());
    catalog.make_environment(task.env, 1, settings.evaluation.env_config);
  }
}

Advice advice_for(const Algorithm& algorithm, const Capacity& capacity) {
  const Settings& settings = algorithm.settings();
  const auto threads = static_cast<double>(algorithm.useful_threads());
  return {.objective = maximize("episode_reward_mean"),
          .resources = Resources{.cpu = std::min(threads, capacity.cpu.value_or(1)),
                                 .gpu = gpu_to_request(settings.placement, capacity)},
          .checkpoint_seconds = settings.checkpoint_seconds};
}

/// The keys that settle a network's shape, or what its inputs and outputs mean.
std::vector<std::string> keys_behind_checkpoints() {
  std::vector<std::string> keys = {"env",
                                   "preset",
                                   "hparam_set_id",
                                   "frame_history",
                                   "preprocessor_pref",
                                   "observation_filter",
                                   "normalize_actions",
                                   "normalize_ranges",
                                   "vf_share_layers",
                                   "hiddens",
                                   "dueling",
                                   "num_atoms",
                                   "v_min",
                                   "v_max",
                                   "noisy",
                                   "twin_q",
                                   "policy_layers",
                                   "value_layers",
                                   "network"};
  for (const char* key :
       {"fcnet_hiddens", "fcnet_activation", "post_fcnet_hiddens", "post_fcnet_activation",
        "conv_filters", "conv_activation", "dim", "grayscale", "zero_mean", "framestack",
        "use_lstm", "lstm_cell_size", "vf_share_layers", "free_log_std", "custom_model",
        "custom_model_config", "custom_options"}) {
    keys.push_back(std::string("model/") + key);
  }
  keys.insert(keys.end(), {"model_config", "_model_config"});
  for (const std::string map :
       {"policy_model_config", "policy_model", "q_model_config", "Q_model"}) {
    keys.insert(keys.end(), {map + "/fcnet_hiddens", map + "/fcnet_activation"});
  }
  for (const std::string map : {"policy_model", "Q_model"}) {
    keys.insert(keys.end(), {map + "/hidden_layer_sizes", map + "/hidden_activation"});
  }
  return keys;
}

/// For PPO and A2C. The catalog may later get an algorithm of its own under the name.
Batching batching_of(const std::string& name, const SharedCatalog& catalog) {
  const auto built_in = [=](const Config& config) {
    std::unique_ptr<Algorithm> algorithm = configured(name, *catalog, config);
    if (!algorithm) {
      throw InputError(fmt::format("the catalog's own '{}' cannot be fused", name));
    }
    return algorithm;
  };
  return {.make =
              [=] {
                return make_fused_trials([=] { return built_in_algorithms().at(name)(*catalog); });
              },
          .key =
              [=](const Config& config) {
                Value key = batch_key_of(*built_in(config), *catalog);
                static_cast<void>(torch_backend());  // Without LibTorch it refuses the run.
                return key;
              }};
}

AnyTrainable trainable_of(const std::string& name, const SharedCatalog& catalog) {
  const auto make = [=]() -> std::unique_ptr<Trainable> {
    const auto& own = entries_of(*catalog).algorithms;
    if (const auto found = own.find(name); found != own.end()) {
      return found->second(*catalog);
    }
    return built_in_algorithms().at(name)(*catalog);
  };
  const auto check = [=, lookups = std::make_shared<PythonLookups>()](const Config& config) {
    if (const auto algorithm = configured(name, *catalog, config)) {
      check_config(*algorithm, *catalog, *lookups);
    }
  };
  const auto advise = [=](const Config& config, const Capacity& capacity) {
    const auto algorithm = configured(name, *catalog, config);
    return algorithm ? advice_for(*algorithm, capacity) : Advice();
  };
  const auto fields = [=](const Config& config) {
    const auto algorithm = configured(name, *catalog, config);
    return algorithm ? result_fields_of(name, algorithm->settings()) : std::vector<std::string>();
  };
  Preflight preflight{.check = check, .advise = advise, .result_fields = fields};
  if (!entries_of(*catalog).algorithms.contains(name)) {
    preflight.checkpoints_depend_on = keys_behind_checkpoints();
  }
  const AnyTrainable alone =
      AnyTrainable::from_factory(name, make).with_preflight(std::move(preflight));
  return name == "PPO" || name == "A2C" ? alone.with_batching(batching_of(name, catalog)) : alone;
}

template <class Options>
Options options_in(const Config& request) {
  Options options;
  options.episodes = request.get_or("episodes", options.episodes);
  options.seed = request.get_or("seed", options.seed);
  options.explore = request.get_or("explore", options.explore);
  if (request.contains("env")) {
    options.env = request.get<std::string>("env");
  }
  if (request.contains("env_config")) {
    options.env_config = Config(request.at("env_config"));
  }
  return options;
}

/// Of `rung eval`, or with `out` of `rung play`.
Result evaluate_request(const Config& request, const Catalog& catalog) {
  Policy policy(request.get<std::string>("checkpoint"), catalog);
  if (request.contains("out")) {
    auto options = options_in<PlayOptions>(request);
    options.max_steps = request.get_or("max-steps", options.max_steps);
    return policy.play(request.get<std::string>("out"), options);
  }
  auto options = options_in<EvaluationOptions>(request);
  options.cpus = request.get_or("num-cpus", options.cpus);
  return policy.evaluate(options);
}

}  // namespace
}  // namespace detail

AnyTrainable trainable(std::string_view algorithm, const Catalog& catalog) {
  const std::vector<std::string> known = detail::algorithm_names(catalog);
  if (std::ranges::count(known, algorithm) == 0) {
    throw InputError(fmt::format("there is no algorithm '{}'; {}", algorithm,
                                 rung::detail::suggest_names(algorithm, known, "algorithms")));
  }
  return detail::trainable_of(std::string(algorithm), std::make_shared<Catalog>(catalog));
}

void add_to(Registry& registry, const Catalog& catalog) {
  std::any& kept = registry.extension("rung/rl");
  if (!kept.has_value()) {
    kept = std::make_shared<Catalog>();
  }
  const auto shared = std::any_cast<detail::SharedCatalog>(kept);
  detail::join(*shared, catalog);
  for (const std::string& name : detail::algorithm_names(*shared)) {
    if (std::ranges::count(registry.trainable_names(), name) == 0) {
      registry.add_trainable(name, detail::trainable_of(name, shared));
    }
  }
  registry.extension("rung/eval") = std::function<Result(const Config&)>(
      [shared](const Config& request) { return detail::evaluate_request(request, *shared); });
}

}  // namespace rung::rl
