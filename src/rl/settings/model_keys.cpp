// The keys that say how pictures are prepared, and which model sees them.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "rl/base/catalog_entries.hpp"
#include "rl/settings/settings.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

constexpr std::size_t most_layers = 64;

Convolution::Sides sides_in(const ConfigEntry& given) {
  const bool is_pair = given.value.kind() == Value::Kind::List && given.value.items().size() == 2;
  Convolution::Sides sides{};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const ConfigEntry side{given.key, is_pair ? given.value.items()[axis] : given.value};
    sides.at(axis) = static_cast<std::size_t>(side.integer(1, 4096));
  }
  return sides;
}

std::vector<Convolution> convolutions_in(const ConfigEntry& given) {
  const std::string form = "[channels, kernel, stride], such as [[16, [8, 8], 4], [32, 4, 2]]";
  if (given.value.kind() != Value::Kind::List || given.value.items().size() > most_layers) {
    given.refuse("it must be a list of at most 64 layers, each " + form);
  }
  std::vector<Convolution> layers;
  for (const Value& layer : given.value.items()) {
    const std::size_t size = layer.kind() == Value::Kind::List ? layer.items().size() : 0;
    if (size != 3 && size != 4) {
      given.refuse("each layer must be " + form);
    }
    const auto part = [&](std::size_t i) {
      return ConfigEntry{fmt::format("{}/{}/{}", given.key, layers.size(), i), layer.items()[i]};
    };
    // As in RLlib, all but the last are padded.
    const bool is_last = layers.size() + 1 == given.value.items().size();
    layers.push_back({.channels = static_cast<std::size_t>(part(0).integer(1, 65'536)),
                      .kernel = sides_in(part(1)),
                      .stride = sides_in(part(2)),
                      .is_padded = size == 4 ? part(3).choice({"same", "valid"}) == 0 : !is_last});
  }
  return layers;
}

void read_frames(Keys& keys, Vision& vision) {
  vision.side = keys.count({"model/dim"}, 0, 1, 4096);
  vision.is_grey = keys.flag({"model/grayscale"}, false);
  vision.is_centred = keys.flag({"model/zero_mean"}, false);
  vision.history =
      keys.count({"frame_history"}, keys.flag({"model/framestack"}, true) ? 0 : 1, 1, 64);
}

/// False unless it names a built-in model, also by its names in the Procgen starter kit.
bool choose_built_in(Keys& keys, const std::string& name, Vision& vision) {
  using enum Convolution::Then;
  const auto hidden = [&](std::size_t usual) {
    return keys.count({"model/custom_model_config/hidden", "model/custom_options/hidden"}, usual, 1,
                      65'536);
  };
  if (name == "ba3c") {
    use_ba3c_network(vision, hidden(512));
    return true;
  }
  if (name == "dqn_impala_cnn_tf") {
    // It is from a fork of the Procgen starter kit, whose versions differ in their widths.
    keys.add_notice(
        "'dqn_impala_cnn_tf' is taken for the built-in model 'impala', whose widths may differ; "
        "'channels' and 'hidden' in 'model/custom_model_config' set them");
  } else if (name != "impala" && name != "impala_cnn_tf" && name != "impala_cnn_torch") {
    return false;
  }
  std::vector<Convolution> layers;
  for (const std::size_t channels : keys.widths(
           {"model/custom_model_config/channels", "model/custom_options/channels"}, {16, 32, 32})) {
    layers.push_back({.channels = channels, .kernel = {3, 3}, .then = ResidualBlocks});
  }
  vision.convolutions = std::move(layers);
  vision.layers = {hidden(256)};
  vision.has_prelu = false;
  vision.is_shared = true;
  return true;
}

}  // namespace

void use_ba3c_network(Vision& vision, std::size_t hidden) {
  using enum Convolution::Then;
  vision.convolutions = {{.channels = 32, .kernel = {5, 5}, .then = ActivateAndPool},
                         {.channels = 32, .kernel = {5, 5}, .then = ActivateAndPool},
                         {.channels = 64, .kernel = {4, 4}, .then = ActivateAndPool},
                         {.channels = 64, .kernel = {3, 3}}};
  vision.layers = {hidden};
  vision.has_prelu = vision.is_shared = true;
}

void choose_model(Keys& keys, const ConfigEntry& name, const Catalog& catalog, Settings& settings) {
  const auto& own = entries_of(catalog).models;
  if (const auto found = own.find(name.text()); found != own.end()) {
    settings.make_model = found->second;
    settings.network.custom_model = name.text();
    settings.network.custom_options =
        keys.map({"model/custom_model_config", "model/custom_options"});
  } else if (name.text() == "my_vision_network") {
    // The starter kit's copy of RLlib's default network.
    settings.vision.needed_by = name.key;
    keys.ignore({"model/custom_model_config", "model/custom_options"},
                "has no effect on the model 'my_vision_network'");
  } else if (choose_built_in(keys, name.text(), settings.vision)) {
    settings.vision.needed_by = name.key;
    keys.ignore_known({"model/conv_filters", "model/post_fcnet_hiddens"},
                      fmt::format("has no effect on the model '{}'", name.text()));
  } else {
    name.refuse(
        "Python code cannot be loaded, so write a model in C++ and add it to a "
        "rung::rl::Catalog; " +
        rung::detail::suggest_names(name.text(), names_in(own, {"ba3c", "impala"}), "models"));
  }
}

void read_model_keys(Keys& keys, const Catalog& catalog, Settings& settings) {
  Vision& vision = settings.vision;
  read_frames(keys, vision);
  if (const auto style = keys.find({"preprocessor_pref"})) {
    settings.plays_plain_atari = style->choice({"deepmind", "rllib"}) == 1;
  }
  if (const auto filters = keys.find({"model/conv_filters"})) {
    vision.convolutions = convolutions_in(*filters);
    vision.needed_by = vision.convolutions->empty() ? "" : filters->key;
    vision.layers.clear();
    vision.has_prelu = vision.is_shared = false;
  }
  vision.layers = keys.widths({"model/post_fcnet_hiddens"}, vision.layers);
  if (const auto activation = keys.find({"model/conv_activation"})) {
    vision.activation = activation_in(*activation);
  }
  if (const auto activation = keys.find({"model/post_fcnet_activation"})) {
    vision.dense_activation = activation_in(*activation);
  }
  for (const char* key : {"model/conv_activation", "model/dim", "model/grayscale",
                          "model/zero_mean", "model/framestack", "model/post_fcnet_hiddens",
                          "model/post_fcnet_activation", "frame_history"}) {
    if (keys.find({key})) {
      vision.given_keys.emplace_back(key);
    }
  }
  if (const auto model = keys.find({"model/custom_model"})) {
    choose_model(keys, *model, catalog, settings);
  }
}

void read_lstm_keys(Keys& keys, Settings& settings) {
  if (!keys.flag({"model/use_lstm"}, false)) {
    keys.note_unread(
        "model/max_seq_len model/lstm_cell_size model/lstm_use_prev_action_reward "
        "model/lstm_use_prev_action model/lstm_use_prev_reward",
        "'model/use_lstm' is off");
    return;
  }
  if (settings.make_model) {
    keys.allow_only("model/use_lstm", false, "an LSTM follows only the built-in models");
  }
  settings.network.lstm_cells = keys.count({"model/lstm_cell_size"}, 256, 1, 8192);
  settings.longest_sequence = keys.count({"model/max_seq_len"}, settings.longest_sequence);
  for (const char* key : {"model/lstm_use_prev_action_reward", "model/lstm_use_prev_action",
                          "model/lstm_use_prev_reward"}) {
    keys.allow_only(key, false, "the LSTM sees only observations");
  }
}

void leave_atari_plain(Settings& settings) {
  const Value plain = {{"noop_max", 0},
                       {"terminal_on_life_loss", false},
                       {"fire_on_reset", false},
                       {"grayscale", false}};
  for (Config* options : {&settings.task.env_config, &settings.evaluation.env_config}) {
    for (const Field& option : plain.fields()) {
      if (!options->contains(option.key)) {
        *options = options->with(option.key, option.value);
      }
    }
  }
  settings.vision.history = std::max<std::size_t>(settings.vision.history, 1);
  settings.filters.keeps_only_sign = settings.filters.keeps_only_sign.value_or(false);
}

Activation activation_in(const ConfigEntry& name) {
  return static_cast<Activation>(name.choice({"linear", "tanh", "relu", "elu"}));
}

}  // namespace rung::rl::detail
