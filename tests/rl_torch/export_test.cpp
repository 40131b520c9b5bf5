#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>

#include "rl/composite_environments.hpp"
#include "rl_torch/trial_rig.hpp"
#include "rung/rl/policy.hpp"
#include "support/captured_process.hpp"
#include "support/missing_package.hpp"

namespace rung::rl::detail::rig {
namespace {

class ExportInPython : public TorchTrials {
 protected:
  ExportInPython() {
    catalog_.add_environment<Console>("Console")
        .add_environment<Lookout>("Lookout")
        .add_environment<DarkLookout>("Dark");
  }

  /// Trains, and leaves observations beside the export. Some lie beyond the filter's clip.
  void add(const Config& config, const char* algorithm = "PPO") {
    Experiment planned = experiment(config, 2, algorithm);
    planned.checkpoints.exports = {Export::Model};
    const std::filesystem::path model = finish(std::move(planned)).dir(0) / "export/model";
    Policy policy(model, test_models());
    std::ofstream rows(model / "observations.txt");
    rows.precision(9);
    Random random(3);
    Floats actions;
    for (int row = 0; row < 50; ++row) {
      Floats seen = normals(policy.spec().observations.size(), random, row < 45 ? 1 : 50);
      for (const Inset& inset : policy.spec().observations.insets) {
        std::generate_n(&seen[inset.first], inset.shape.size(), [&] { return random.below(256); });
      }
      std::ranges::copy(seen, std::ostream_iterator<float>(rows, " "));
      rows << '\n';
      std::ranges::copy(policy.act(seen).values, std::back_inserter(actions));
    }
    EXPECT_NE(std::ranges::min(actions), std::ranges::max(actions)) << config;
    models_.push_back(model);
    expected_.push_back(std::move(actions));
  }

  void add_dense_networks() {
    add(brief_ppo("Acrobot-v1").with("backend", "eigen"));
    add(brief_ppo("Pendulum-v1")
            .with("normalize_actions", true)
            .with("model/free_log_std", true)
            .with("model/fcnet_activation", "relu"));
    add(brief_ppo("Console").with("normalize_actions", true));
    add(brief_dqn().with("dueling", true), "DQN");
    add(brief_dqn().with("num_atoms", 5).with("noisy", true), "DQN");
    add(brief_steps()
            .with("env", "Pendulum-v1")
            .with("learning_starts", 100)
            .with("train_batch_size", 8)
            .with("model/fcnet_hiddens", std::vector{16}),
        "SAC");
  }

  void expect_the_same_actions(const char* python, const std::string& script) {
    std::vector<std::string> command = {python, RUNG_TEST_SOURCE_DIR "/rl_torch/" + script};
    command.insert(command.end(), models_.begin(), models_.end());
    const test::Captured ended = test::CapturedProcess(command).wait();
    ASSERT_EQ(ended.status, 0) << ended;
    ASSERT_EQ(ended.lines().size(), models_.size()) << ended;
    for (std::size_t i = 0; i < models_.size(); ++i) {
      std::istringstream line(ended.lines()[i]);
      const Floats actions(std::istream_iterator<float>(line), {});
      EXPECT_TRUE(close(actions, expected_[i])) << models_[i];
    }
  }

 private:
  std::vector<std::string> models_;
  std::vector<Floats> expected_;
};

TEST_F(ExportInPython, TorchScriptActsAsThePolicyDoes) {
  const char* python = std::getenv("RUNG_TEST_TORCH_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  if (python == nullptr) {
    test::skip_for_missing_package("RUNG_TEST_TORCH_PYTHON names no Python with PyTorch");
    return;
  }
  add_dense_networks();
  add(brief_ppo("Lookout"));
  add(brief_ppo("Dark"));
  add(brief_ppo().with("model/custom_model", "small"));
  add(brief_ppo("Pendulum-v1").with("model/custom_model", "awkward"));
  expect_the_same_actions(python, "act_by_torchscript.py");
}

TEST_F(ExportInPython, SafetensorsHoldAllThatItTakesToAct) {
  const char* python = std::getenv("RUNG_TEST_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  if (python == nullptr) {
    test::skip_for_missing_package("RUNG_TEST_PYTHON names no Python with safetensors");
    return;
  }
  add_dense_networks();
  expect_the_same_actions(python, "act_by_safetensors.py");
}

}  // namespace
}  // namespace rung::rl::detail::rig
