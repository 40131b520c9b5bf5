#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "rl/environments.hpp"
#include "rl/trial_rig.hpp"
#include "support/patience.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::HasSubstr;

/// Pays how many copies its process has made. Its steps go wrong as `fault` says.
class Unsafe final : public Environment {
 public:
  explicit Unsafe(const Config& options) : fault_(options.get_or<std::string>("fault", "")) {
    ++copies();
  }

  EnvironmentSpec spec() const override { return {unbounded(1), discrete(2), 1}; }
  void reset(std::span<float> observation, Random& /*random*/) override { observation[0] = 0; }

  Outcome step(Action /*action*/, std::span<float> observation, Random& /*random*/) override {
    if (fault_ == "throw") {
      throw std::runtime_error("a joint broke");
    }
    if (fault_ == "crash") {
      std::raise(SIGSEGV);
    }
    if (fault_ == "hang") {
      ::pause();
    }
    observation[0] = 0;
    return {.reward = copies()};
  }

 private:
  static double& copies() {
    static double count = 0;
    return count;
  }

  std::string fault_;
};

class EnvProcesses : public Trials {
 protected:
  EnvProcesses() { catalog_.add_environment<Unsafe>("Unsafe").add_environment<Walk>("Walk"); }

  static Config apart(const char* env) { return brief("PPO", env).with("env_processes", true); }
};

TEST_F(EnvProcesses, GiveEachCopyItsOwnGlobals) {
  const Config four = apart("Unsafe").with("num_workers", 4);
  EXPECT_EQ(result_of(four).get<double>("episode_reward_max"), 1);
  EXPECT_EQ(result_of(four.with("env_processes", 2)).get<double>("episode_reward_max"), 2);
}

TEST_F(EnvProcesses, ChangeNoBitOfTrainingOrOfARestore) {
  for (const char* env : {"Pendulum-v1", "Walk"}) {
    EXPECT_EQ(weights_in(checkpoint(finish(experiment(apart(env), 2)))),
              weights_in(checkpoint(finish(experiment(brief("PPO", env), 2)))));
    expect_exact_restore(apart(env), "PPO");
  }
}

TEST_F(EnvProcesses, TurnACrashOrAHangIntoAFailedAttempt) {
  const auto failure = [&](const char* fault,
                           double seconds = std::chrono::duration<double>(test::patience).count()) {
    return failure_of(experiment(
        apart("Unsafe").with("env_config/fault", fault).with("env_timeout_s", seconds), 1));
  };
  EXPECT_THAT(failure("throw"), HasSubstr("a joint broke"));
  EXPECT_THAT(failure("crash"),
              testing::AllOf(HasSubstr("SIGSEGV"), HasSubstr("rl_simulators_tests")));
  // Whichever call is too slow, the words are the same.
  EXPECT_THAT(failure("hang", 0.5), HasSubstr("env_timeout_s of 0.5"));
}

}  // namespace
}  // namespace rung::rl::detail::rig
