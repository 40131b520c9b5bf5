#pragma once

#include <cstddef>
#include <cstdint>

#include "rl/policy/saved_policy.hpp"
#include "rl/sampling/sampler.hpp"

namespace rung::rl::detail {

/// A sampler of the plan's task. `wanted` gives the copies, the seed and the purpose. Throws
/// `InputError` if the environment's spaces are not of the plan's sizes.
Sampler make_sampler(const PolicyPlan& plan, std::unique_ptr<VectorEnvironment> environment,
                     SamplerSpec wanted, Experience& experience);

/// Plays whole episodes on environments of its own, with the normaliser frozen.
EpisodeLog evaluate(const PolicyPlan& plan, Learner& learner, const Catalog& catalog,
                    std::int64_t episodes, std::uint64_t seed, Callbacks* callbacks);

}  // namespace rung::rl::detail
