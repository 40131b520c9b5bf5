#pragma once

#include <memory>

#include "rl/networks/learner.hpp"

namespace rung::rl::detail::libtorch {

std::unique_ptr<Learner> make_learner(const LearnerSpec& spec);

}  // namespace rung::rl::detail::libtorch
