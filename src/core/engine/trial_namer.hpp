#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "core/engine/plan.hpp"

namespace rung::detail {

/// The values of a config's varied parameters, by path.
std::vector<Field> varied_parameters(const Space& space, const Config& config);

/// Gives new trials their names, and directory names that are safe and unique.
class TrialNamer {
 public:
  explicit TrialNamer(const Plan& plan);

  void name(TrialId id, event::Created& created);
  /// For the trials of a stored experiment.
  void reserve(const std::string& dir_name);

 private:
  std::string default_dir_name(const TrialInfo& trial) const;
  std::string claim(const std::string& dir_name, const std::string& label);

  const Plan& plan_;
  std::string date_;
  bool has_creators_;
  /// In lower case, as some file systems see them. Default names are unique without it.
  std::unordered_set<std::string> taken_;
};

}  // namespace rung::detail
