#include "rung/rl/policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "rl/base/catalog_entries.hpp"
#include "rl/policy/evaluation.hpp"
#include "rl/policy/rendering.hpp"

namespace rung::rl {
namespace {

void check_count(const std::string& name, std::int64_t count, std::int64_t most) {
  if (count < 1 || count > most) {
    throw InputError(fmt::format("{} is {}; it must be from 1 to {}", name, count, most));
  }
}

}  // namespace

struct Policy::Parts {
  Catalog catalog;
  detail::PolicyPlan plan = {};
  detail::LearnerSpec spec = {};
  std::unique_ptr<detail::Learner> learner = {};
  detail::Distribution distribution = {};
  detail::ObservationParts observed = detail::ObservationParts();
  detail::FrameStacker stacker = {{}, {}};
  bool has_begun = false;
  std::vector<std::uint8_t> frames = {};
  std::vector<float> state = {};
  std::vector<float> observation = {};
  std::vector<float> outputs = {};
  std::vector<float> action = {};

  void load(const detail::Snapshot& saved) {
    plan = detail::read_plan(saved);
    spec = {.network = plan.network};
    const std::string& model = plan.network.custom_model;
    if (model.empty()) {
      // Check the weights first, so that a damaged file cannot cause a huge allocation.
      detail::read_weights(saved, detail::built_in_layout(plan.network));
    } else if (const auto& models = detail::entries_of(catalog).models; models.contains(model)) {
      spec.make_model = models.at(model);
    } else {
      throw InputError(fmt::format(
          "its model '{}' is not registered; give the catalog or the plug-in that has it", model));
    }
    learner = make_learner();
    learner->set_weights(detail::read_weights(saved, learner->layout()));
    distribution = detail::Distribution(plan.network);
    observed = detail::ObservationParts(plan.spaces.observations);
    stacker = {observed.picture(), plan.network.frames};
    frames.resize(plan.network.frames.size());
    state.resize(plan.network.state_size());
    observation.resize(plan.network.numbers());
    outputs.resize(plan.network.outputs);
    action.resize(plan.spaces.actions.size());
  }

  std::unique_ptr<detail::Learner> make_learner() const {
    return detail::make_learner(spec, {.uses_torch = !plan.network.is_dense()});
  }

  template <class Options>
  detail::PolicyPlan plan_for(const Options& options) const {
    check_count("episodes", options.episodes, detail::most_copies);
    detail::PolicyPlan changed = plan;
    if (options.env && options.env != plan.task.env) {
      changed.task = {.env = *options.env};
    }
    changed.task.env_config = options.env_config.value_or(changed.task.env_config);
    if (!options.explore) {
      changed.exploration = {};
    }
    return changed;
  }

  ChosenAction act(std::span<const float> raw, const detail::Exploration& exploration,
                   Random& random) {
    if (raw.size() != plan.spaces.observations.size()) {
      throw InputError(fmt::format("the observation has {} numbers, but the policy takes {}",
                                   raw.size(), plan.spaces.observations.size()));
    }
    if (!std::ranges::all_of(raw, [](float number) { return std::isfinite(number); })) {
      throw InputError("the observation holds NaN or infinity");
    }
    if (!std::exchange(has_begun, true)) {
      std::ranges::fill(state, 0.0F);
      stacker.begin(observed.picture_of(raw), frames);
    } else {
      stacker.push(observed.picture_of(raw), frames);
    }
    detail::transform(plan.observations, observed.numbers_of(raw), observation);
    learner->infer({observation, frames, state}, outputs, {});
    detail::choose_action(distribution, exploration, outputs, action, random);
    detail::transform(plan.actions, action, action);
    return {action};
  }
};

Policy::Policy(const std::filesystem::path& saved, const Catalog& catalog)
    : parts_(std::make_unique<Parts>(Parts{.catalog = catalog})) {
  std::error_code ignored;
  const std::filesystem::path file =
      std::filesystem::is_directory(saved, ignored) ? saved / detail::policy_file_name : saved;
  if (file != saved && !std::filesystem::exists(file, ignored)) {
    throw InputError(
        fmt::format("'{}' has no {}; give an RL algorithm's checkpoint or exported model",
                    saved.string(), detail::policy_file_name));
  }
  const detail::Snapshot snapshot = detail::Snapshot::read(file);
  try {
    parts_->load(snapshot);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot load the policy '{}': {}", file.string(), error.what()));
  }
}

Policy::Policy(Policy&&) noexcept = default;
Policy& Policy::operator=(Policy&&) noexcept = default;
Policy::~Policy() = default;

const EnvironmentSpec& Policy::spec() const { return parts_->plan.spaces; }

void Policy::begin_episode() { parts_->has_begun = false; }

ChosenAction Policy::act(std::span<const float> observation) {
  Random unused(0);
  return parts_->act(observation, {}, unused);
}

ChosenAction Policy::act(std::span<const float> observation, Random& random) {
  return parts_->act(observation, parts_->plan.exploration, random);
}

Result Policy::evaluate(const EvaluationOptions& options) {
  const std::vector<float> weights = parts_->learner->weights();
  const auto make_network = [&] {
    std::unique_ptr<detail::Learner> network = parts_->make_learner();
    network->set_weights(weights);
    return network;
  };
  const std::size_t cpus =
      options.cpus > 0 ? static_cast<std::size_t>(options.cpus) : detail::available_cpus();
  Result result;
  detail::evaluate_in_parallel(parts_->plan_for(options), make_network, parts_->catalog,
                               {.episodes = options.episodes, .seed = options.seed}, cpus)
      .report(result, "");
  return result.set("episodes", options.episodes);
}

Result Policy::play(const std::filesystem::path& gif_file, const PlayOptions& options) {
  check_count("max_steps", options.max_steps, detail::most_steps);
  Result result;
  detail::render_episodes(parts_->plan_for(options), *parts_->learner, parts_->catalog,
                          {.gif_file = gif_file,
                           .episodes = options.episodes,
                           .max_steps = options.max_steps,
                           .seed = options.seed})
      .report(result, "");
  return result.set("episodes", options.episodes);
}

}  // namespace rung::rl
