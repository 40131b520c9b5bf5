#include "rl/settings/model_config.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace rung::rl::detail {

namespace {

bool is_only_in_the_newer(const std::string& key) {
  return std::ranges::any_of(std::array{"_initializer", "_layernorm", "fusionnet_"},
                             [&](const char* part) { return key.find(part) != std::string::npos; });
}

}  // namespace

Config with_one_model_map(const Config& config) {
  Value all = config.to_value();
  for (const std::string map : {"_model_config", "model_config"}) {
    const Value* found = all.find(map);
    const Value* model = all.find("model");
    if (found == nullptr || found->kind() != Value::Kind::Map ||
        (model != nullptr && !model->is_null() && model->kind() != Value::Kind::Map)) {
      continue;
    }
    const Value given = *found;
    Value rest = Value::map();
    for (const Field& field : given.fields()) {
      const std::string key =
          field.key.starts_with("head_") ? "post_" + field.key.substr(5) : field.key;
      if (field.value.is_null()) {
        continue;
      }
      if (!is_only_in_the_newer(key)) {
        all.set("model/" + key, field.value);
      } else if (field.value != Value(false)) {
        rest.set(field.key, field.value);
      }
    }
    all.set(map, std::move(rest));
  }
  return Config(all);
}

}  // namespace rung::rl::detail
