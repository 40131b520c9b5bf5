#include "rl/policy/evaluation.hpp"

#include <algorithm>
#include <utility>

namespace rung::rl::detail {
namespace {

std::int64_t time_limit_of(const Task& task, const EnvironmentSpec& spaces) {
  const std::int64_t limit = task.horizon > 0 ? task.horizon : spaces.time_limit;
  return limit > 0 && task.max_length > 0 ? std::min(limit, task.max_length)
                                          : std::max(limit, task.max_length);
}

std::string sizes_of(const EnvironmentSpec& spaces) {
  const ActionSpace& actions = spaces.actions;
  return std::to_string(spaces.observations.size()) + " observed numbers and " +
         (actions.is_discrete() ? std::to_string(actions.choices) + " choices"
                                : "an action of " + std::to_string(actions.size()));
}

}  // namespace

Sampler make_sampler(const PolicyPlan& plan, std::unique_ptr<VectorEnvironment> environment,
                     SamplerSpec wanted, Experience& experience) {
  const EnvironmentSpec spaces = environment->spec();
  if (sizes_of(spaces) != sizes_of(plan.spaces)) {
    throw InputError("the environment " + quote(plan.task.env) + " has " + sizes_of(spaces) +
                     ", but the policy is for " + sizes_of(plan.spaces));
  }
  wanted.env = plan.task.env;
  wanted.time_limit = time_limit_of(plan.task, spaces);
  wanted.head = plan.network.head;
  wanted.outputs = plan.network.outputs;
  wanted.actions = plan.actions;
  if (const Box& range = spaces.actions.range; range != plan.spaces.actions.range) {
    wanted.actions.low = range.low;
    wanted.actions.high = range.high;
  }
  return {std::move(wanted), std::move(environment), experience};
}

EpisodeLog evaluate(const PolicyPlan& plan, Learner& learner, const Catalog& catalog,
                    std::int64_t episodes, std::uint64_t seed, Callbacks* callbacks) {
  const auto copies = static_cast<std::size_t>(std::min<std::int64_t>(episodes, 16));
  Experience experience{.observations = ObservationFilter(plan.observations),
                        .rewards = RewardFilter({}, 1),
                        .episodes = EpisodeLog(static_cast<std::size_t>(episodes)),
                        .callbacks = callbacks};
  Rollout unused;
  make_sampler(plan, catalog.make_environment(plan.task.env, copies, plan.task.env_config),
               {.copies = copies, .is_evaluation = true, .seed = seed}, experience)
      .play_episodes({.episodes = episodes}, learner, plan.exploration, unused);
  return std::move(experience.episodes);
}

}  // namespace rung::rl::detail
