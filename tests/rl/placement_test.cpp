#include "rl/settings/placement.hpp"

#include <gmock/gmock.h>

#include "rl/trial_rig.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::HasSubstr;

// The failures are in LibTorch's words.
TEST(GpuObstacles, EachCauseGetsItsOwnRemedy) {
  const auto after = [](int gpus, const char* failure) {
    return gpu_problem({.has_cuda = true, .gpus = gpus, .failure = failure}, 1);
  };
  EXPECT_EQ(after(2, ""), "");
  EXPECT_THAT(gpu_problem({}, 0), HasSubstr("has no CUDA"));
  EXPECT_THAT(after(1, ""), HasSubstr("finds only 1"));
  EXPECT_THAT(after(0, "The NVIDIA driver on your system is too old (found version 12020)."),
              testing::AllOf(HasSubstr("12020"), HasSubstr("update it")));
  EXPECT_THAT(after(2,
                    "CUDA error: no kernel image is available for execution on the device\n"
                    "For debugging consider passing CUDA_LAUNCH_BLOCKING=1"),
              testing::AllOf(HasSubstr("older than Turing"), testing::Not(HasSubstr("BLOCKING"))));
  EXPECT_THAT(after(0, "Found no NVIDIA driver on your system."), HasSubstr("no NVIDIA driver"));
}

using GrantedGpu = Trials;

TEST_F(GrantedGpu, ABuildWithoutLibTorchSaysSo) {
  const auto granted = [&](const Config& config) {
    Experiment planned = experiment(config, 1);
    planned.resources.gpu = 1;
    planned.execution.pool = ResourcePool({.cpu = 1, .gpu = 1});
    return planned;
  };
  EXPECT_THAT(failure_of(granted(brief("PPO"))), HasSubstr("built without LibTorch"));
  EXPECT_THAT(finish(granted(brief("PPO").with("num_gpus", 1))).warnings(),
              testing::Contains(HasSubstr("built without LibTorch")));
}

}  // namespace
}  // namespace rung::rl::detail::rig
