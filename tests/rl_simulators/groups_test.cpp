#include <gtest/gtest.h>
#include <sys/mman.h>

#include <atomic>
#include <memory>
#include <thread>

#include "rl/trial_rig.hpp"
#include "support/patience.hpp"

namespace rung::rl::detail::rig {
namespace {

constexpr int stuck_test_workers = 5;
/// Several episodes, fragments and batches.
constexpr int steps_while_stuck = 60;

/// What the simulators' processes know of each other.
struct Jam {
  std::atomic<bool> is_taken = false;
  std::atomic<int> steps_of_others = 0;
  std::atomic<bool> is_over = false;
};

/// The first copy to make the call that `stuck_in` names stays in it, until every other has taken
/// its steps. Those then wait, so that none of them can use up the round.
class Jammed final : public Environment {
 public:
  Jammed(Jam& jam, const Config& options)
      : jam_(jam), stuck_in_(options.get<std::string>("stuck_in")) {}

  EnvironmentSpec spec() const override { return {unbounded(1), discrete(2), 7}; }

  void reset(std::span<float> observation, Random& /*random*/) override {
    stick_if_first("reset");
    observation[0] = 0;
  }

  Outcome step(Action /*action*/, std::span<float> observation, Random& /*random*/) override {
    stick_if_first("step");
    if (++steps_ > steps_while_stuck) {
      sleep_until([&] { return jam_.is_over.load(); });
    } else if (!jam_.is_over) {
      ++jam_.steps_of_others;
    }
    observation[0] = 0;
    return {.reward = 1};
  }

 private:
  /// The trial's `env_timeout_s` ends a true hang.
  static void sleep_until(const std::function<bool()>& is_so) {
    while (!is_so()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  void stick_if_first(const char* call) {
    if (stuck_in_ == call && !jam_.is_taken.exchange(true)) {
      sleep_until(
          [&] { return jam_.steps_of_others == (stuck_test_workers - 1) * steps_while_stuck; });
      jam_.is_over = true;
    }
  }

  Jam& jam_;
  std::string stuck_in_;
  int steps_ = 0;
};

class StuckSimulator : public Trials,
                       public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(StuckSimulator, HoldsUpNoOtherWorker) {
  const auto& [algorithm, call] = GetParam();
  void* const memory =
      ::mmap(nullptr, sizeof(Jam), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const std::shared_ptr<Jam> jam(std::construct_at(static_cast<Jam*>(memory)),
                                 [](Jam* mapped) { ::munmap(mapped, sizeof(Jam)); });
  catalog_.add_environment(
      "Jammed", [jam](const Config& options) { return std::make_unique<Jammed>(*jam, options); });
  Config config = brief(algorithm, "Jammed")
                      .with("env_config/stuck_in", call)
                      .with("env_processes", true)
                      .with("env_timeout_s", test::patience.count())
                      .with("num_workers", stuck_test_workers)
                      .with("num_envs_per_worker", 1)
                      .with("rollout_fragment_length", 2);
  if (algorithm != "A3C") {
    config = config.with("train_batch_size", 10).with("timesteps_per_iteration", 500);
  }
  Experiment planned = experiment(config, 1, algorithm);
  planned.resources = {.cpu = 1};
  EXPECT_GE(finish(std::move(planned)).trial(0).last_result.get<int>("timesteps_total"), 500);
  EXPECT_TRUE(jam->is_over);
  EXPECT_EQ(jam->steps_of_others, 240);
}

INSTANTIATE_TEST_SUITE_P(Asynchronous, StuckSimulator,
                         testing::Combine(testing::Values("A3C", "BA3C", "IMPALA", "APPO"),
                                          testing::Values("step", "reset")),
                         [](const auto& named) {
                           return std::get<0>(named.param) + '_' + std::get<1>(named.param);
                         });

}  // namespace
}  // namespace rung::rl::detail::rig
