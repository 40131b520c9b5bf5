#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "rl/policy/saved_policy.hpp"
#include "rl/sampling/sampler.hpp"

namespace rung::rl::detail {

/// A sampler of the plan's task. `wanted` gives the copies, the seed and the purpose. Throws
/// `InputError` if the environment's spaces are not of the plan's sizes.
Sampler make_sampler(const PolicyPlan& plan, std::shared_ptr<VectorEnvironment> environment,
                     SamplerSpec wanted, Experience& experience);

struct Evaluation {
  /// So many episodes are played in lockstep.
  static constexpr std::size_t most_copies = 16;

  std::int64_t episodes = 0;
  std::size_t copies = std::min(static_cast<std::size_t>(episodes), most_copies);
  std::uint64_t seed = 0;
  Callbacks* callbacks = nullptr;
};

/// Plays whole episodes, with the normaliser frozen.
EpisodeLog evaluate(const PolicyPlan& plan, Inference& network,
                    std::shared_ptr<VectorEnvironment> environment, const Evaluation& wanted);

/// Shares the episodes out among threads, or else among the environment's processes.
EpisodeLog evaluate_in_parallel(const PolicyPlan& plan,
                                const std::function<std::unique_ptr<Learner>()>& make_network,
                                const Catalog& catalog, const Evaluation& wanted, std::size_t cpus);

}  // namespace rung::rl::detail
