#pragma once

#include "rl/trial_rig.hpp"
#include "support/missing_package.hpp"
#include "support/python.hpp"

namespace rung::rl::detail::rig {

/// One copy, begun with the seed 7.
struct Game {
  explicit Game(const std::string& name, const Config& options = {})
      : environment(Catalog().make_environment(name, 1, options)),
        spec(environment->spec()),
        seen(spec.observations.size()) {
    environment->reset(0, 7, seen);
  }

  Outcome step(float action) {
    Outcome outcome;
    environment->step(std::vector<std::size_t>{0}, std::vector(spec.actions.size(), action), seen,
                      {&outcome, 1});
    return outcome;
  }

  std::unique_ptr<VectorEnvironment> environment;
  EnvironmentSpec spec;
  std::vector<float> seen;
};

class Python : public Trials {
 protected:
  void SetUp() override {
    if (python_.empty()) {
      test::skip_for_missing_package(
          "RUNG_TEST_SIMULATORS_PYTHON names no Python with the simulators");
      return;
    }
    set("RUNG_PYTHON", python_);
    set("PYTHONPATH", RUNG_TEST_SOURCE_DIR "/rl_simulators");
    set("PYTHONDONTWRITEBYTECODE", "1");
  }

  static void set(const char* variable, const std::string& text) {
    ::setenv(variable, text.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no trial runs yet.
  }

  static Network network_in(const std::filesystem::path& saved) {
    return read_plan(Snapshot::read(saved / policy_file_name)).network;
  }

  static Config on_board() {
    return {{"env", "own_environments:Board"},
            {"seed", 1},
            {"lr", 0.03},
            {"num_workers", 0},
            {"train_batch_size", 256},
            {"num_epochs", 4},
            {"model/conv_filters", Value::list({})},
            {"model/fcnet_hiddens", std::vector{8}}};
  }

  std::string python_ = test::python_named_by("RUNG_TEST_SIMULATORS_PYTHON");
};

}  // namespace rung::rl::detail::rig
