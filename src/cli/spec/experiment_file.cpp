#include "cli/spec/experiment_file.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cli/spec/keys.hpp"
#include "cli/spec/layers.hpp"
#include "cli/spec/other_tuners.hpp"
#include "cli/spec/space_reader.hpp"
#include "core/text/strings.hpp"

namespace rung::spec {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr auto checkpoint_config_keys =
    std::to_array<Renaming>({{"checkpoint_frequency", "checkpoint_freq"},
                             {"checkpoint_at_end", "checkpoint_at_end"},
                             {"num_to_keep", "keep_checkpoints_num"},
                             {"checkpoint_score_attribute", "checkpoint_score_attr"}});

constexpr auto flat_launcher_keys = std::to_array<Renaming>({{"train_class", "run"},
                                                             {"name", "experiment_name"},
                                                             {"save_freq", "checkpoint_freq"},
                                                             {"local_dir", "local_dir"},
                                                             {"upload_dir", "upload_dir"},
                                                             {"resume", "resume"},
                                                             {"cluster", "cluster"},
                                                             {"local_mode", "local_mode"},
                                                             {"temp_dir", "temp_dir"},
                                                             {"n_gpus", "n_gpus"}});

Setting setting_of(Entry entry) {
  return {.name = std::move(entry.key), .place = entry.place, .value = std::move(entry.value)};
}

void unpack_checkpoint_config(Settings& settings, const Setting& config, Notices& notices) {
  std::vector<std::string> known{"checkpoint_score_order"};
  for (const Renaming& renaming : checkpoint_config_keys) {
    known.emplace_back(renaming.first);
  }
  const std::map<std::string, Setting> members = config.members(known);
  for (const auto& [inner, outer] : checkpoint_config_keys) {
    if (const auto member = members.find(std::string(inner)); member != members.end()) {
      add_file_setting(settings, std::string(outer), member->second, notices);
    }
  }
  const auto order = members.find("checkpoint_score_order");
  if (order == members.end()) {
    return;
  }
  const std::string prefix = std::string(order->second.one_of({"min", "max"})) + '-';
  const Setting* attribute = settings.find("checkpoint_score_attr");
  if (attribute == nullptr && prefix == "min-") {
    order->second.refuse("needs checkpoint_score_attribute, the result field to rank by");
  }
  if (attribute != nullptr && !attribute->text().starts_with("min-") &&
      !attribute->text().starts_with("max-")) {
    settings.by_key["checkpoint_score_attr"].value =
        scalar_item(prefix + attribute->text(), attribute->place);
  }
}

Settings read_keyed_form(Item map, const Place& place, Notices& notices) {
  Settings settings{.place = place};
  for (Entry& entry : map.entries) {
    const std::string key = entry.key;
    add_file_setting(settings, key, setting_of(std::move(entry)), notices);
  }
  if (const Setting* config = settings.find("checkpoint_config")) {
    unpack_checkpoint_config(settings, *config, notices);
  }
  return settings;
}

Settings read_flat_form(Item document, Notices& notices) {
  expand_robonet_scalars(document, notices);
  const Place whole{.source = document.place.source};
  Settings settings{.place = whole, .is_flat = true};
  Item config = map_item(document.place);
  for (Entry& entry : document.entries) {
    const std::string respelt = with_underscores(entry.key);
    const auto* launcher = std::ranges::find(flat_launcher_keys, respelt, &Renaming::first);
    if (launcher == flat_launcher_keys.end()) {
      config.entries.push_back(std::move(entry));
    } else if (respelt != entry.key) {
      refuse_dashed_key(entry.key, entry.place);
    } else {
      add_file_setting(settings, std::string(launcher->second), setting_of(std::move(entry)),
                       notices);
    }
  }
  settings.by_key["config"] = {.name = "config", .place = whole, .value = std::move(config)};
  const auto by_default = [&](const char* key, const std::string& name, const Value& value) {
    settings.by_key.try_emplace(key, Setting{.name = "RoboNet's default for " + name,
                                             .place = whole,
                                             .value = scalar_item(value, whole)});
  };
  by_default("checkpoint_freq", "save_freq", 5000);
  by_default("checkpoint_at_end", "checkpoint_at_end", true);
  by_default("n_gpus", "n_gpus", 1);
  return settings;
}

/// Whether a map with this key must be an experiment, and not a map of named experiments.
bool is_key_of_experiment_only(const std::string& key) {
  return key == "run" || key == "alg" || key == "command" || key == "config";
}

bool holds_experiment(const Entry& entry) {
  return std::ranges::any_of(entry.value.entries, is_key_of_experiment_only, &Entry::key);
}

/// An experiment may be named like a key, and a key may be misspelt, so the values decide.
bool is_bare(const Item& document) {
  const auto is_own_key = [](const Entry& entry) {
    return is_key_of_experiment_only(entry.key) && !holds_experiment(entry);
  };
  const auto is_named_experiment = [](const Entry& entry) {
    return holds_experiment(entry) || (entry.value.kind == Value::Kind::Map &&
                                       find_key(with_underscores(entry.key)) == nullptr);
  };
  return std::ranges::any_of(document.entries, is_own_key) ||
         std::ranges::none_of(document.entries, is_named_experiment);
}

Settings read_named_form(Entry entry, Notices& notices) {
  if (entry.value.kind != Value::Kind::Map) {
    refuse(entry.place,
           detail::in_quotes(entry.key) +
               " stands among named experiments, but is not a map; indent it under "
               "its experiment, or begin its name with '.' if it only holds an anchor");
  }
  Settings settings = read_keyed_form(std::move(entry.value), entry.place, notices);
  settings.by_key.try_emplace("experiment_name",
                              Setting{.name = "the experiment's name",
                                      .place = entry.place,
                                      .value = scalar_item(entry.key, entry.place)});
  return settings;
}

}  // namespace

std::vector<Settings> experiments_in(Item document, Notices& notices) {
  const Place start = document.place;
  // A top-level key that begins with a dot is there only to hold YAML anchors.
  std::erase_if(document.entries, [](const Entry& entry) { return entry.key.starts_with('.'); });
  if (document.entries.empty()) {
    refuse(start,
           "there is no experiment in this file; it must be a map of named experiments, or of the "
           "keys of one, such as 'run' and 'config'");
  }
  std::vector<Settings> experiments;
  if (document.find("train_class") != nullptr) {
    experiments.push_back(read_flat_form(std::move(document), notices));
    return experiments;
  }
  refuse_foreign_file(document);
  if (is_bare(document)) {
    experiments.push_back(read_keyed_form(std::move(document), start, notices));
  } else {
    for (Entry& entry : document.entries) {
      experiments.push_back(read_named_form(std::move(entry), notices));
    }
  }
  return experiments;
}

}  // namespace rung::spec
