// RLtools' PPO on the Pendulum workloads of rl/training.cpp, with its own C++ environment.
// rltools_training.py compiles it. Usage: PROGRAM relu|tanh STEPS

// RLtools' headers work only in this order.
// clang-format off
#include <rl_tools/operations/cpu_mux.h>
#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>
#include <rl_tools/nn/operations_cpu_mux.h>
#include <rl_tools/rl/environments/pendulum/operations_generic.h>
#include <rl_tools/rl/algorithms/ppo/loop/core/operations_generic.h>
// clang-format on

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

namespace {

namespace ppo = rl_tools::rl::algorithms::ppo;
namespace environments = rl_tools::rl::environments;
using rl_tools::nn::activation_functions::ActivationFunction;

using Device = rl_tools::devices::DEVICE_FACTORY<>;
using Index = Device::index_t;
using Floats = rl_tools::numeric_types::Policy<float>;
using Pendulum = environments::Pendulum<environments::pendulum::Specification<float, Index>>;

constexpr Index batch_steps = 4096;

/// Left as they are: two hidden layers of 64, lambda 0.95, clip 0.2 and entropy weight 0.01.
template <ActivationFunction Activation, Index Copies, Index Minibatch, Index Epochs>
struct Settings : ppo::loop::core::DefaultParameters<Floats, Index, Pendulum> {
  static constexpr auto ACTOR_ACTIVATION_FUNCTION = Activation;
  static constexpr auto CRITIC_ACTIVATION_FUNCTION = Activation;
  static constexpr Index EPISODE_STEP_LIMIT = 200;
  static constexpr Index N_ENVIRONMENTS = Copies;
  static constexpr Index ON_POLICY_RUNNER_STEPS_PER_ENV = batch_steps / Copies;
  static constexpr Index BATCH_SIZE = Minibatch;

  struct PPO_PARAMETERS : ppo::DefaultParameters<Floats, Index, Minibatch> {
    static constexpr float GAMMA = 0.9F;
    static constexpr float INITIAL_ACTION_STD = 1;
    static constexpr Index N_EPOCHS = Epochs;
  };
};

double mean_of_last_hundred(const std::vector<double>& rewards) {
  const auto count = std::min<std::ptrdiff_t>(100, rewards.end() - rewards.begin());
  return std::accumulate(rewards.end() - count, rewards.end(), 0.0) / static_cast<double>(count);
}

template <class Chosen>
void train(Index steps, float learning_rate) {
  using Loop =
      ppo::loop::core::Config<Floats, Index, Device::SPEC::RANDOM::ENGINE<>, Pendulum, Chosen>;
  Device device;
  const auto state = std::make_unique<typename Loop::template State<Loop>>();
  rl_tools::malloc(device, *state);
  rl_tools::init(device, *state, 0);
  state->actor_optimizer.parameters.alpha = learning_rate;
  state->critic_optimizer.parameters.alpha = learning_rate;

  std::array<double, Chosen::N_ENVIRONMENTS> running = {};
  std::vector<double> finished;
  Index done = 0;
  const auto start = std::chrono::steady_clock::now();
  // Even the shortest run needs an episode to report.
  for (; done < steps || finished.empty(); done += batch_steps) {
    rl_tools::step(device, *state);
    const auto& batch = state->on_policy_runner_dataset;
    for (Index row = 0; row < batch_steps; ++row) {
      double& reward = running[row % running.size()];
      reward += rl_tools::get(batch.rewards, row, 0);
      if (rl_tools::get(batch.truncated, row, 0) != 0) {
        finished.push_back(reward);
        reward = 0;
      }
    }
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::printf("{\"steps_per_s\": %f, \"reward\": %f}\n", static_cast<double>(done) / took.count(),
              mean_of_last_hundred(finished));
  rl_tools::free(device, *state);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string workload = argc == 3 ? argv[1] : "";
  if (workload == "relu") {
    train<Settings<ActivationFunction::RELU, 64, 512, 10>>(std::stoul(argv[2]), 3e-4F);
  } else if (workload == "tanh") {
    train<Settings<ActivationFunction::FAST_TANH, 4, 256, 2>>(std::stoul(argv[2]), 1e-3F);
  } else {
    std::fputs("usage: PROGRAM relu|tanh STEPS\n", stderr);
    return 2;
  }
}
