#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/engine/engine.hpp"

namespace rung::detail {

/// What is stored once about an experiment.
struct Definition {
  /// Throws `InputError` if the value is not what `to_value` wrote.
  static Definition from_value(const Value& value);
  static Definition of(const Engine& engine);
  Value to_value() const;

  /// Throws an `InputError` that names the first difference that rules out a resume.
  void check_resumable_as(const Definition& wanted, const std::filesystem::path& dir) const;

  std::string name;
  std::string id_prefix;
  std::int64_t created_unix_seconds = 0;
  std::uint64_t seed = 0;
  Objective objective;
  std::vector<Objective> other_objectives;
  std::vector<Constraint> constraints;
  /// What a resume must keep, by the names of the settings.
  Value fixed;
};

}  // namespace rung::detail
