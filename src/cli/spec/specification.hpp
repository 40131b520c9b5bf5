#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/spec/setting.hpp"
#include "rung/experiment.hpp"
#include "rung/program.hpp"

namespace rung::spec {

/// The config key that names a trial's trainable when `run` is varied.
inline constexpr const char* run_key = "run";

/// One experiment, as far as it can be known without a registry or a machine.
struct Specification {
  Settings settings = {};
  /// It lacks its trainable, scheduler, searcher, pool and callbacks.
  Experiment experiment = {};
  Capacity capacity = {};
  /// The trainables that `run` names; none for a program.
  std::vector<std::string> runs = {};
  bool varies_run = false;
  ProgramOptions program = {};
  /// Besides those that the trainable names itself.
  std::vector<std::string> checkpoints_depend_on = {};
  std::vector<std::filesystem::path> plugins = {};
  std::filesystem::path temp_dir = {};
  /// The config as it was written, with `env` moved in.
  Item config = {};
  /// The thresholds of `stop` as they were written, under flat keys.
  Value stop = Value::map();
  Notices notices = {};
  /// Why it cannot be run, though its trials can be listed.
  Notices obstacles = {};

  /// The name of the trainable or the program that runs this config.
  std::string run_of(const Config& trial_config) const;
};

/// Throws `InputError`, with the place, for a setting that makes no sense alone or with the others.
Specification specify(Settings settings);

/// Runs the library's checks, once the trainable has given its advice. A missing objective is only
/// an obstacle, since the trials can still be listed.
void check_with_library(Specification& spec);

/// Throws `InputError` if two experiments would be stored in one directory.
void check_names_differ(const std::vector<Specification>& specs);

}  // namespace rung::spec
