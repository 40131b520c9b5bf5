#include <rung/cli.hpp>
#include <rung/plugin.hpp>

#include "whole_api.hpp"

RUNG_PLUGIN(registry) {
  using whole_api::are;

  registry.add_trainable("one", [](const rung::Config&) { return 1.0; });
  registry.extension("whole_api") = 1;
  are<rung::AnyTrainable>(registry.trainable("one"), registry.trainable_named_by("model/name"));
  are<rung::AnyScheduler>(registry.scheduler("mine"), registry.scheduler("mine", {{"a", 1}}));
  are<rung::AnySearcher>(registry.searcher("mine"), registry.searcher("mine", {{"a", 1}}));
}

int main(int argc, char** argv) {
  const rung::Registry registry;
  if (const std::optional<int> status = rung::worker_main(registry)) {
    return *status;
  }
  if (rung::version() != RUNG_VERSION) {
    return 1;
  }
  return argc > 1 ? rung::cli::main(argc, argv, registry) : rung::cli::main(argc, argv);
}
