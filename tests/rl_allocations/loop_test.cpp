// A program of its own, because it replaces `operator new`.

#include <cstdlib>
#include <new>

#include "rl/trial_rig.hpp"

namespace {

thread_local std::int64_t allocations = 0;

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  void* const memory = std::malloc(std::max<std::size_t>(size, 1));
  if (memory == nullptr) {
    throw std::bad_alloc();
  }
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace rung::rl::detail::rig {
namespace {

class Tally final : public Callbacks {
 public:
  void on_train_result(Result& result) override {
    result.set("allocations", std::exchange(allocations, 0));
  }
};

using TrainingLoop = Trials;

TEST_F(TrainingLoop, AllocatesNothingForAStepOrAnUpdate) {
  catalog_.add_callbacks<Tally>("tally");
  for (const char* algorithm : {"PPO", "A2C", "DQN"}) {
    const auto allocations_for = [&](int steps) {
      const Config config = brief(algorithm)
                                .with("horizon", 4)
                                .with("callbacks", "tally")
                                .with("timesteps_per_iteration", steps);
      return result_of(config, 4, algorithm).get<int>("allocations");
    };
    // What is left is the making of a result.
    const int of_result = allocations_for(512);
    EXPECT_GT(of_result, 0);
    EXPECT_LE(allocations_for(4096), of_result + 10) << algorithm;
  }
}

}  // namespace
}  // namespace rung::rl::detail::rig
