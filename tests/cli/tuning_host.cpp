// A user's own program: it registers what it has, and hands over to the command line.

#include <chrono>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <thread>

#include "rung/cli.hpp"

namespace {

namespace fs = std::filesystem;

/// Its loss is `x` over the number of steps, and its reward the opposite.
class Counter : public rung::Trainable {
 public:
  void setup(const rung::Config& config) override { config_ = rung::Config(config.to_value()); }

  rung::Result step() override {
    ++steps_;
    if (config_.get_or("talks", false)) {
      std::cout << "to stdout\n" << std::flush;
      std::cerr << "to stderr\n";
    }
    if (steps_ == config_.get_or("fails_at", 0) &&
        trial().attempt() <= config_.get_or("failures", 1000)) {
      throw std::runtime_error("failed on purpose");
    }
    if (steps_ == config_.get_or("waits_at", 0)) {
      wait_for_release();
    }
    const double loss = config_.get_or("x", 1.0) / steps_;
    return {{"loss", loss},
            {"episode_reward_mean", -loss},
            {"steps", steps_},
            {"gpus", trial().resources().gpu},
            {"temp", fs::temp_directory_path().string()}};
  }

  void save(const fs::path& dir) override { std::ofstream(dir / "steps") << steps_; }
  void restore(const fs::path& dir) override { std::ifstream(dir / "steps") >> steps_; }
  void export_model(const fs::path& dir) override { std::ofstream(dir / "model") << steps_; }

 private:
  /// Through files in the working directory, a test knows where the trial is and holds it there.
  void wait_for_release() {
    std::ofstream("waiting_" + config_.get_or("tag", "")) << steps_;
    const bool heeds_stop = config_.get_or("heeds_stop", true);
    while (!fs::exists("released") && !(heeds_stop && trial().stop_requested())) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  rung::Config config_;
  int steps_ = 0;
};

class Forgetful : public rung::Trainable {
 public:
  rung::Result step() override { return {{"done", true}}; }
};

class StopAt final : public rung::Scheduler {
 public:
  explicit StopAt(int step) : step_(step) {}

  std::string name() const override { return "StopAt"; }
  rung::Decision decide(const rung::TrialInfo& /*trial*/, const rung::Result& result,
                        const rung::TrialBoard& /*board*/) const override {
    return result.step() >= step_ ? rung::Decision::Stop : rung::Decision::Continue;
  }

 private:
  int step_;
};

class TrialNumbers final : public rung::Searcher {
 public:
  std::string name() const override { return "numbers"; }
  rung::Suggestion suggest(const rung::SearchRequest& request) const override {
    return rung::Suggestion::of({{"x", request.trial}});
  }
};

rung::AnyTrainable signing_as(const char* name) {
  return [name](const rung::Config& config) {
    return rung::Result{{"by", name}, {"keys", config.to_value().fields().size()}};
  };
}

}  // namespace

int main(int argc, char** argv) {
  rung::Registry registry;
  registry.add_trainable("Counter", rung::trainable<Counter>());
  registry.add_trainable("Forgetful", rung::trainable<Forgetful>());
  registry.add_trainable("Left", signing_as("Left"));
  registry.add_trainable("Right", signing_as("Right"));
  registry.add_scheduler("StopAt", [](const rung::Value& options) {
    return StopAt(rung::Config(options).get<int>("step"));
  });
  registry.add_searcher("numbers", [](const rung::Value& /*options*/) { return TrialNumbers(); });
  return rung::cli::main(argc, argv, std::move(registry));
}
