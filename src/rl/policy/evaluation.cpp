#include "rl/policy/evaluation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "rl/base/pooled_thread.hpp"
#include "rl/environments/boards.hpp"

namespace rung::rl::detail {
namespace {

/// For an environment without a time limit, which may never end.
constexpr std::int64_t most_steps_of_an_evaluation = 100'000;

std::int64_t time_limit_of(const Task& task, const EnvironmentSpec& spaces) {
  const std::int64_t limit = task.horizon > 0 ? task.horizon : spaces.time_limit;
  return limit > 0 && task.max_length > 0 ? std::min(limit, task.max_length)
                                          : std::max(limit, task.max_length);
}

std::string sizes_of(const ActionSpace& actions) {
  if (!actions.choice_counts.empty()) {
    return "an action whose numbers have the choices " + to_string(Value(actions.choice_counts));
  }
  return actions.is_discrete() ? fmt::format("{} choices", actions.choices)
                               : fmt::format("an action of {}", actions.size());
}

std::string sizes_of(const Box& seen) {
  if (seen.is_image()) {
    return "pictures of " + to_string(serialize(seen.image));
  }
  std::string sizes = fmt::format("{} observed numbers", seen.size());
  for (const Inset& inset : seen.insets) {
    sizes += fmt::format(", a picture of {} at {}", to_string(serialize(inset.shape)), inset.first);
  }
  return sizes;
}

std::string sizes_of(const EnvironmentSpec& spaces) {
  return sizes_of(spaces.observations) + " and " + sizes_of(spaces.actions);
}

}  // namespace

Sampler make_sampler(const PolicyPlan& plan, std::shared_ptr<VectorEnvironment> environment,
                     SamplerSpec wanted, Experience& experience) {
  const EnvironmentSpec spaces = as_seen_by(plan.network, environment->spec());
  if (sizes_of(spaces) != sizes_of(plan.spaces)) {
    throw InputError(fmt::format("the environment '{}' has {}, but the policy is for {}",
                                 plan.task.env, sizes_of(spaces), sizes_of(plan.spaces)));
  }
  wanted.env = plan.task.env;
  wanted.time_limit = time_limit_of(plan.task, spaces);
  if (wanted.is_evaluation && wanted.time_limit == 0) {
    wanted.time_limit = most_steps_of_an_evaluation;
  }
  wanted.policy = Distribution(plan.network);
  wanted.actions = plan.actions;
  wanted.observations = ObservationParts(plan.spaces.observations);
  wanted.frames = plan.network.frames;
  wanted.state_size = plan.network.state_size();
  if (const Box& range = spaces.actions.range; range != plan.spaces.actions.range) {
    wanted.actions.low = range.low;
    wanted.actions.high = range.high;
  }
  return {std::move(wanted), std::move(environment), experience};
}

EpisodeLog evaluate(const PolicyPlan& plan, Inference& network,
                    std::shared_ptr<VectorEnvironment> environment, const Evaluation& wanted) {
  Experience experience{.observations = ObservationFilter(plan.observations),
                        .rewards = RewardFilter({}, 1),
                        .episodes = EpisodeLog(static_cast<std::size_t>(wanted.episodes)),
                        .callbacks = wanted.callbacks};
  Rollout unused;
  make_sampler(plan, std::move(environment),
               {.copies = wanted.copies, .is_evaluation = true, .seed = wanted.seed}, experience)
      .play_episodes({.episodes = wanted.episodes}, network, plan.exploration, unused);
  return std::move(experience.episodes);
}

EpisodeLog evaluate_in_parallel(const PolicyPlan& plan,
                                const std::function<std::unique_ptr<Learner>()>& make_network,
                                const Catalog& catalog, const Evaluation& wanted,
                                std::size_t cpus) {
  // The groups depend on the episodes alone, so that the result does not depend on the CPUs.
  const auto episodes = static_cast<std::size_t>(wanted.episodes);
  const std::size_t groups =
      runs_in_processes(catalog, plan.task) ? 1 : std::clamp<std::size_t>(episodes / 4, 1, 64);
  const std::size_t threads = std::min(cpus, groups);
  std::vector<EpisodeLog> logs(groups, EpisodeLog(1));
  const auto play_from = [&](std::size_t first) {
    const std::unique_ptr<Learner> network = make_network();
    for (std::size_t group = first; group < groups; group += threads) {
      const Evaluation share{.episodes = static_cast<std::int64_t>((episodes + group) / groups),
                             .seed = derive_seed(wanted.seed, group)};
      logs[group] = evaluate(
          plan, *network,
          host_environment(catalog, plan.task, {.copies = share.copies, .cpus = cpus}), share);
    }
  };
  std::vector<PooledThread> others =
      PooledThread::several(PooledThread::Role::Playing, threads - 1);
  for (std::size_t thread = 1; thread < threads; ++thread) {
    others[thread - 1].start([&, thread] { play_from(thread); });
  }
  play_from(0);
  std::ranges::for_each(others, &PooledThread::join);
  EpisodeLog all(episodes);
  for (const EpisodeLog& log : logs) {
    all.add(log);
  }
  return all;
}

}  // namespace rung::rl::detail
