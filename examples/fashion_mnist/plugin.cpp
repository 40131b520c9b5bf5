// The demo's network as a plug-in for the rung command. See tune.yaml.

#include "rung/plugin.hpp"

#include <csignal>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "dataset.hpp"
#include "mlp.hpp"

namespace fashion {
namespace {

/// The first trial in each process loads the data, and later ones share it.
std::shared_ptr<const TuningData> data_for(const rung::Config& config) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::size_t>, std::shared_ptr<const TuningData>> loaded;
  const auto dir = config.get<std::string>("data");
  const auto images = config.get<std::size_t>("images");
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const TuningData>& data = loaded[{dir, images}];
  if (!data) {
    data = std::make_shared<const TuningData>(load_dataset(dir, images).tuning);
  }
  return data;
}

/// Crashes where the config says, to show what rung does about it.
class CrashingMlp : public Mlp {
 public:
  using Mlp::Mlp;

  rung::Result step() override {
    const rung::Config& config = trial().config();
    if (trial().attempt() == 1 && trial().id() == config.get_or("segfault/trial", -1) &&
        trial().iteration() + 1 == config.get<int>("segfault/epoch")) {
      std::cerr << "Crashing on purpose in epoch " << trial().iteration() + 1 << '\n';
      std::raise(SIGSEGV);
    }
    return Mlp::step();
  }
};

void train(const rung::Config& config, rung::Trial& trial) {
  rung::trainable<CrashingMlp>(data_for(config))(trial);
}

}  // namespace
}  // namespace fashion

RUNG_PLUGIN(registry) { registry.add_trainable("FashionMlp", fashion::train); }
