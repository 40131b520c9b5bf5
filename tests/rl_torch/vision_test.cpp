#include <gmock/gmock.h>

#include <iterator>
#include <sstream>

#include "rl/training/algorithm.hpp"
#include "rl_torch/trial_rig.hpp"
#include "support/missing_package.hpp"
#include "support/python.hpp"

namespace rung::rl::detail::rig {
namespace {

/// Pays for recalling, in its third step, what it showed at first.
class Recall final : public Environment {
 public:
  EnvironmentSpec spec() const override { return {unbounded(1), discrete(2)}; }

  void reset(std::span<float> observation, Random& random) override {
    cue_ = static_cast<int>(random.below(2));
    steps_ = 0;
    observation[0] = cue_ == 1 ? 1 : -1;
  }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    observation[0] = 0;
    return ++steps_ < 3 ? Outcome()
                        : Outcome{.reward = action.index() == cue_ ? 1.0 : 0.0, .terminated = true};
  }

 private:
  int cue_ = 0;
  int steps_ = 0;
};

class Vision : public TorchTrials {
 protected:
  static Network network_for(const Config& model) {
    const auto algorithm = make_a2c({});
    algorithm->configure(Config{
        {"env", "Catch-v0"}, {"frame_history", 4}, {"model", model.with("dim", 18).to_value()}});
    return algorithm->check_against(Catalog().make_environment("Catch-v0")->spec());
  }

  static Config with_lstm(const Config& config) {
    return config.with("model/use_lstm", true)
        .with("model/lstm_cell_size", 8)
        .with("model/max_seq_len", 6);
  }
};

TEST_F(Vision, EachNetworkGivesWhatPyTorchsLayersDo) {
  const std::string python = test::python_named_by("RUNG_TEST_TORCH_PYTHON");
  if (python.empty()) {
    test::skip_for_missing_package("RUNG_TEST_TORCH_PYTHON names no Python with PyTorch");
    return;
  }
  constexpr std::size_t size = std::size_t{4} * 18 * 18;
  Random random(1);
  std::vector<std::uint8_t> frames(3 * size);
  std::ranges::generate(frames, [&] { return static_cast<std::uint8_t>(random.bits()); });
  dir_.write("frames", std::string(frames.begin(), frames.end()));
  std::vector<Floats> ours;
  for (const auto& [name, model] : {std::pair{"ba3c", Config{{"custom_model", "ba3c"}}},
                                    {"impala", Config{{"custom_model", "impala"}}},
                                    {"lstm", Config{{"use_lstm", true}, {"lstm_cell_size", 7}}}}) {
    const Network network = network_for(model);
    const auto learner = started(torch_backend().make_learner, {.network = network});
    const Floats weights = learner->weights();
    dir_.write(name, {reinterpret_cast<const char*>(weights.data()), 4 * weights.size()});
    Floats state(network.state_size());
    const std::span<float> rows = ours.emplace_back(12);
    for (std::size_t row = 0; row < 3; ++row) {
      learner->infer({{}, std::span(frames).subspan(row * size, size), state},
                     rows.subspan(4 * row, 3), rows.subspan(4 * row + 3, 1));
    }
  }
  const auto theirs = test::lines_from(python, "rl_torch/forward_by_modules.py",
                                       {dir_.path(), "ba3c", "impala", "lstm"});
  for (std::size_t i = 0; i < ours.size(); ++i) {
    std::istringstream line(theirs.at(i));
    EXPECT_TRUE(close(ours[i], Floats(std::istream_iterator<float>(line), {}))) << i;
  }
}

TEST_F(Vision, EveryAlgorithmTrainsConvolutionsAndRestoresExactly) {
  const auto on_catch = [](const Config& config, const char* model) {
    return config.with("env", "Catch-v0")
        .with("model/custom_model", model)
        .with("model/custom_model_config/hidden", 8);
  };
  expect_exact_restore(on_catch(brief("PPO"), "impala"), "PPO");
  expect_exact_restore(on_catch(brief_steps(), "ba3c"), "A2C");
  expect_exact_restore(brief_dqn().with("env", "Catch-v0"), "DQN");
  EXPECT_GT(stat(result_of(brief("A3C", "Catch-v0"), 1, "A3C"), "grad_gnorm"), 0);
  expect_exact_restore(with_lstm(brief("PPO")), "PPO");
}

TEST_F(Vision, AnLstmTrainsOnTheSequencesThatItPlayed) {
  const Network network{.inputs = 2, .outputs = 2, .lstm_cells = 4};
  const auto learner = started(torch_backend().make_learner, {.network = network});
  Random random(1);
  const Floats observations = normals(12, random, 3);
  Floats outputs(12);
  Floats states;
  Floats state(8);
  for (std::size_t row = 0; row < 6; ++row) {
    state = row == 2 ? normals(8, random, 3) : state;
    states.insert(states.end(), state.begin(), state.end());
    learner->infer({std::span(observations).subspan(2 * row, 2), {}, state},
                   std::span(outputs).subspan(2 * row, 2), {});
  }
  const Floats zeros(6);
  const auto kl_with = [&](const std::vector<std::size_t>& ends,
                           const std::vector<std::int64_t>& order) {
    learner->load({observations, zeros, outputs, zeros, zeros, zeros, {}, {}, states, ends});
    learner->reorder(order);
    learner->differentiate({.surrogate = PolicyLoss::Surrogate::Ratio, .kl_coeff = 1}, 0, 6);
    return learner->take_report().kl;
  };
  EXPECT_NEAR(kl_with({2, 6}, {0, 1, 2, 3, 4, 5}), 0, 1e-6);
  EXPECT_NEAR(kl_with({2, 5, 6}, {5, 2, 3, 4, 0, 1}), 0, 1e-6);
  EXPECT_GT(kl_with({6}, {0, 1, 2, 3, 4, 5}), 1e-4);
}

TEST_F(Vision, OnlyAnLstmRecalls) {
  catalog_.add_environment<Recall>("Recall");
  const Config ppo = brief_ppo("Recall").with("lr", 0.02).with("observation_filter", "NoFilter");
  EXPECT_LT(reward(finish(experiment(ppo, 25))), 0.7);
  EXPECT_GT(reward(finish(experiment(with_lstm(ppo), 25))), 0.9);
  Experiment a3c =
      experiment(with_lstm(brief("A3C", "Recall").with("rollout_fragment_length", 12)), 40, "A3C");
  a3c.stop.at_least["episode_reward_mean"] = 0.9;
  EXPECT_GE(reward(finish(std::move(a3c))), 0.9);
}

}  // namespace
}  // namespace rung::rl::detail::rig
