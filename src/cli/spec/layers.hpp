#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/spec/setting.hpp"

// An experiment's settings come in two layers: those of its file, and the flags over them.

namespace rung::spec {

/// Puts what a file says under `key` into its layer. Refuses an unknown key, and one that says
/// what another has said.
void add_file_setting(Settings& layer, const std::string& key, Setting setting, Notices& notices);

/// The layer of flags such as `num-samples`, each with its text, and of the program after `--`.
Settings read_flag_layer(const std::vector<std::pair<std::string, std::string>>& flags,
                         const std::optional<std::vector<std::string>>& program, Notices& notices);

/// Each experiment with the flags over it, `env` and `n_gpus` in its config, and the settings that
/// all must share.
std::vector<Settings> overlay(std::vector<Settings> experiments, const Settings& flags,
                              Notices& notices);

/// For a file's key that is spelt as its flag is.
[[noreturn]] void refuse_dashed_key(const std::string& key, const Place& place);

}  // namespace rung::spec
