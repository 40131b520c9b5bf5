// NOLINTBEGIN(concurrency-mt-unsafe): nothing changes the environment.

#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "rung/plugin.hpp"

namespace {

class StopAtOnce final : public rung::Scheduler {
 public:
  std::string name() const override { return "StopAtOnce"; }
  rung::Decision decide(const rung::TrialInfo& /*trial*/, const rung::Result& /*result*/,
                        const rung::TrialBoard& /*board*/) const override {
    return rung::Decision::Stop;
  }
};

void square(const rung::Config& config, rung::Trial& trial) {
  const auto x = config.get<double>("x");
  while (trial.report({{"loss", x * x}})) {
  }
}

/// Becomes the config's shell script, so that a worker can do all that a program can.
void run_script(const rung::Config& config, rung::Trial& /*trial*/) {
  ::execl("/bin/sh", "sh", "-c", config.get<std::string>("script").c_str(), nullptr);
}

}  // namespace

RUNG_PLUGIN(registry) {
  registry.add_trainable("Square", square);
  registry.add_trainable("Script", run_script);
  registry.add_scheduler("StopAtOnce", [](const rung::Value& /*options*/) { return StopAtOnce(); });
  if (const char* fault = std::getenv("PLUGIN_FAULT")) {
    throw std::runtime_error(fault);
  }
}

// NOLINTEND(concurrency-mt-unsafe)
