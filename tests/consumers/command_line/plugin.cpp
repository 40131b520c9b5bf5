#include <rung/plugin.hpp>

RUNG_PLUGIN(registry) {
  registry.add_trainable("identity",
                         [](const rung::Config& config) { return config.get<double>("x"); });
}
