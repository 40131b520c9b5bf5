#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "rl/policy/saved_policy.hpp"

namespace rung::rl::detail {

/// The checkpoint or export that a `previous_stage` stands for. Throws `InputError` if there is
/// none.
std::filesystem::path find_previous_stage(const std::filesystem::path& given);

/// Takes over each saved part that has the same name and shape, and returns the names of the
/// others. Throws `InputError` if there is no such part.
std::vector<std::string> carry_weights(const Snapshot& policy, Learner& learner);

/// The stages of training that have led to a policy, and the present one.
class Stages {
 public:
  /// `earlier` is what `save` gave for the `parent`, or an empty list.
  void begin(const PolicyPlan& plan, const Value& earlier, const std::filesystem::path& parent);
  /// Carries on the last stage of what `save` gave.
  void resume(const Value& saved);
  void add_iteration(std::int64_t steps, double mean_reward);

  /// A list, with a thinned learning curve for each.
  Value save() const;
  /// Says nothing while there is only a first stage.
  void report(Result& result) const;
  bool has_parent() const { return !earlier_.empty(); }

 private:
  Value::List earlier_;
  Value present_;
  Value::List curve_;
};

}  // namespace rung::rl::detail
