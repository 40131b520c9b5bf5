#include "rl/eigen/eigen_learner.hpp"
#include "rl_torch/learner_rig.hpp"

namespace rung::rl::detail::rig {
namespace {

void at_every_kernel_level(void (*check)(const MakeLearner&)) {
  for (const Kernels* kernels : usable_kernels()) {
    SCOPED_TRACE(kernels->name);
    check([&](const LearnerSpec& spec) { return make_eigen_learner(spec, *kernels); });
  }
}

TEST(EigenBesideLibTorch, GivesTheSameOutputsPolicyLossesAndGradients) {
  at_every_kernel_level(expect_reference_policy_gradients);
}

TEST(EigenBesideLibTorch, GivesTheSameQValuesErrorsAndGradients) {
  at_every_kernel_level(expect_reference_q_gradients);
}

TEST(EigenBesideLibTorch, TakesTheSameStepsAndTheOthersState) {
  at_every_kernel_level(expect_reference_updates);
}

TEST(EigenBesideLibTorch, BothRelayGradientsBetweenLearners) {
  at_every_kernel_level(expect_relayed_updates_to_match);
  expect_relayed_updates_to_match(torch_backend().make_learner);
}

}  // namespace
}  // namespace rung::rl::detail::rig
