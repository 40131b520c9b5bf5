#include "rl/settings/presets.hpp"

#include "rl/base/catalog_entries.hpp"
#include "rl/settings/model_config.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

/// The last two have the names and the figures of those that come with PyBullet.
Named<Config> built_in_presets() {
  return {
      {"default", {}},
      {"cartpole", {{"env", "CartPole-v1"}, {"max_length", 500}, {"steps", 2e5}}},
      {"pendulum", {{"env", "Pendulum-v0"}, {"max_length", 200}, {"steps", 2e6}}},
      {"pybullet_ant", {{"env", "AntBulletEnv-v0"}, {"max_length", 1000}, {"steps", 5e7}}},
      {"pybullet_kuka_grasping",
       {{"env", "KukaBulletEnv-v0"}, {"max_length", 1000}, {"steps", 1e7}}},
  };
}

}  // namespace

void apply_preset(Keys& keys, const Catalog& catalog) {
  const std::optional<ConfigEntry> name = keys.find({"preset", "hparam_set_id"});
  if (!name) {
    return;
  }
  Named<Config> presets = entries_of(catalog).presets;
  presets.merge(built_in_presets());
  const auto found = presets.find(name->text());
  if (found == presets.end()) {
    name->refuse(rung::detail::suggest_names(name->text(), names_in(presets), "presets"));
  }
  keys.add_defaults(with_one_model_map(found->second));
}

}  // namespace rung::rl::detail
