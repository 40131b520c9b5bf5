// The arithmetic rate of PPO's update on each back end, beside the core's peak.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <numbers>
#include <string>
#include <vector>

#include "../harness.hpp"
#include "peak.hpp"
#include "rl/eigen/eigen_learner.hpp"
#include "rl/networks/torch_backend.hpp"
#include "rung/error.hpp"

namespace rung::bench {
namespace {

using namespace rl::detail;

/// Does some work, and returns its FLOPs.
using Job = std::function<double()>;

Network cart_pole_network() {
  return {.inputs = 4, .outputs = 2, .policy = {64, 64}, .value = {64, 64}};
}

/// Counts only matrix products, so activations, the loss and Adam cost time and earn nothing.
double flops_per_row(const Network& network) {
  double flops = 0;
  for (const Part& part : built_in_layout(network)) {
    if (part.shape.size() == 2) {
      // Forward, the weights' gradient, and the inputs' gradient unless they are observations.
      const int products = part.name.ends_with(".0.weight") ? 2 : 3;
      flops += 2 * products * static_cast<double>(part.size());
    }
  }
  return flops;
}

/// Noise, as if from a policy that makes both choices equally often.
class NoiseBatch {
 public:
  static constexpr std::size_t rows = 2048;

  explicit NoiseBatch(const Network& network)
      : observations_(normals(rows * network.inputs)), old_outputs_(rows * network.outputs) {
    std::ranges::generate(actions_, [this] { return static_cast<float>(random_.below(2)); });
  }

  PolicyBatch view() const {
    return {.observations = observations_,
            .actions = actions_,
            .old_outputs = old_outputs_,
            .old_log_probs = old_log_probs_,
            .advantages = advantages_,
            .value_targets = value_targets_};
  }

 private:
  std::vector<float> normals(std::size_t count) {
    std::vector<float> numbers(count);
    std::ranges::generate(numbers, [this] { return static_cast<float>(random_.normal()); });
    return numbers;
  }

  Random random_ = Random(0);
  std::vector<float> observations_;
  std::vector<float> old_outputs_;
  std::vector<float> actions_ = std::vector<float>(rows);
  std::vector<float> old_log_probs_ = std::vector<float>(rows, -std::numbers::ln2_v<float>);
  std::vector<float> advantages_ = normals(rows);
  std::vector<float> value_targets_ = normals(rows);
};

Job epoch_job(const std::shared_ptr<Learner>& learner, const Network& network,
              const NoiseBatch& batch, std::size_t minibatch) {
  learner->set_weights(initial_weights(network, {}, Random(1)));
  learner->load(batch.view());
  return [learner, minibatch, flops = flops_per_row(network) * NoiseBatch::rows] {
    const PolicyLoss loss = {
        .surrogate = PolicyLoss::Surrogate::ClippedRatio, .clip = 0.2F, .value_coeff = 0.5F};
    for (std::size_t begin = 0; begin < NoiseBatch::rows; begin += minibatch) {
      learner->differentiate(loss, begin, begin + minibatch);
      learner->descend(3e-4);
    }
    if (!std::isfinite(learner->take_report().total)) {
      throw Error("the loss is not finite, so the update's time means nothing");
    }
    return flops;
  };
}

double gigaflops_per_s(const Job& job) {
  const Clock::time_point start = Clock::now();
  double flops = 0;
  while (seconds_since(start) < 0.02) {
    flops += job();
  }
  return flops / seconds_since(start) / 1e9;
}

void update(benchmark::State& state) {
  const auto minibatch = static_cast<std::size_t>(state.range(0));
  const LearnerSpec spec = {.network = cart_pole_network(), .optimizer = {.max_norm = 0.5F}};
  const NoiseBatch batch(spec.network);

  std::map<std::string, Job> jobs = {{"peak", run_multiply_adds}};
  for (const Kernels* kernels : usable_kernels()) {
    jobs[kernels->name] =
        epoch_job(make_eigen_learner(spec, *kernels), spec.network, batch, minibatch);
  }
  try {
    jobs["LibTorch"] =
        epoch_job(torch_backend().make_learner(spec), spec.network, batch, minibatch);
  } catch (const InputError& absent) {
    std::cerr << absent.what() << '\n';
  }

  while (state.KeepRunning()) {
    const Clock::time_point start = Clock::now();
    // They take turns, so that a slow spell of the machine falls on all alike.
    for (auto turns = scaled(30); turns > 0; --turns) {
      for (const auto& [name, job] : jobs) {
        double& best = state.counters["gflops/" + name].value;
        best = std::max(best, gigaflops_per_s(job));
      }
    }
    state.SetIterationTime(seconds_since(start));
  }
}

BENCHMARK(update)->Arg(64)->Arg(256)->Apply(once);

}  // namespace
}  // namespace rung::bench
