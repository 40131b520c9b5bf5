#include "rung/registry.hpp"

#include <gmock/gmock.h>

#include "rung/schedulers/async_hyperband.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

double constant_loss(const Config& /*config*/) { return 1; }

TEST(Registry, GivesATrainableItsRegisteredName) {
  Registry registry;
  registry.add_trainable("mlp", constant_loss);
  registry.add_trainable("cnn", constant_loss);
  EXPECT_EQ(registry.trainable("mlp").name(), "mlp");
  EXPECT_THAT(registry.trainable_names(), testing::ElementsAre("cnn", "mlp"));
  EXPECT_REFUSED("did you mean 'mlp'? Known trainables: cnn, mlp", registry.trainable("MLP"));
  EXPECT_REFUSED("registered twice", registry.add_trainable("mlp", constant_loss));
  EXPECT_REFUSED("its name is empty", registry.add_trainable("", constant_loss));
  EXPECT_REFUSED("it is empty", registry.add_trainable("none", {}));
}

TEST(Registry, KeepsAnExtensionUnderItsKeyAndInEachCopy) {
  Registry registry;
  EXPECT_FALSE(registry.extension("mine/count").has_value());
  registry.extension("mine/count") = 1;
  Registry copy = registry;
  std::any_cast<int&>(copy.extension("mine/count")) += 1;
  EXPECT_EQ(std::any_cast<int>(registry.extension("mine/count")), 1);
  EXPECT_EQ(std::any_cast<int>(copy.extension("mine/count")), 2);
  EXPECT_FALSE(registry.extension("mine/other").has_value());
}

TEST(Registry, MakesAMethodFromItsOptions) {
  Registry registry;
  registry.add_scheduler("short", [](const Value& options) {
    return AsyncHyperBand({.max_t = Config(options).get<double>("steps")});
  });
  const Value settings = registry.scheduler("short", {{"steps", 9}}).make()->settings();
  EXPECT_EQ(Config(settings).at("max_t"), 9);
  EXPECT_REFUSED("there is no searcher 'x'; none is registered", registry.searcher("x"));
}

TEST(Registry, AVariedTrainableKeepsWhatCheckpointsDependOn) {
  Registry registry;
  registry.add_trainable(
      "mlp", AnyTrainable(constant_loss).with_preflight({.checkpoints_depend_on = {"width"}}));
  registry.add_trainable("linear", constant_loss);
  EXPECT_THAT(registry.trainable_named_by("run").preflight().checkpoints_depend_on,
              testing::ElementsAre("run", "width"));
}

}  // namespace
}  // namespace rung
