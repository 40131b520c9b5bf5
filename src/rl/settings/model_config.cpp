#include "rl/settings/model_config.hpp"

#include <string>
#include <utility>

#include "rl/base/key_list.hpp"

namespace rung::rl::detail {

Config with_one_model_map(const Config& config) {
  const KeyList in_both =
      "fcnet_hiddens fcnet_activation conv_filters conv_activation post_fcnet_hiddens "
      "post_fcnet_activation free_log_std log_std_clip_param vf_share_layers use_lstm max_seq_len "
      "lstm_cell_size lstm_use_prev_action lstm_use_prev_reward";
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
      if (in_both.has(key)) {
        all.set("model/" + key, field.value);
      } else if (!field.value.is_null() && field.value != Value(false)) {
        rest.set(field.key, field.value);
      }
    }
    all.set(map, std::move(rest));
  }
  return Config(all);
}

}  // namespace rung::rl::detail
