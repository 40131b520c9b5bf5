#pragma once

#include <memory>

#include "rl/eigen/kernels.hpp"
#include "rl/networks/learner.hpp"

namespace rung::rl::detail {

/// For dense networks on the CPU. Once it has seen its largest batch, it allocates nothing.
std::unique_ptr<Learner> make_eigen_learner(const LearnerSpec& spec,
                                            const Kernels& kernels = best_kernels());

}  // namespace rung::rl::detail
