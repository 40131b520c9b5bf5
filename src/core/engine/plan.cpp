#include "core/engine/plan.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "core/text/strings.hpp"
#include "rung/detail/checks.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

void check_name(const std::string& name) {
  const auto is_unsafe = [](char c) { return c == '/' || static_cast<unsigned char>(c) < 0x20; };
  require(!name.empty() && name.size() <= 255 && name != "." && name != ".." &&
              std::ranges::none_of(name, is_unsafe),
          "name", name,
          "the name of one directory: 1 to 255 bytes, without '/' or control characters");
}

void check_seconds(std::string_view field, const std::optional<double>& seconds) {
  if (seconds) {
    require(*seconds > 0, field, *seconds, "above 0, or unset");
  }
}

void check_thresholds(std::string_view field, const std::map<std::string, double>& thresholds) {
  for (const auto& [key, limit] : thresholds) {
    require(!key.empty(), "a key of " + std::string(field), key, "the name of a result field");
    require(!std::isnan(limit), std::string(field) + '[' + in_quotes(key) + ']', limit, "a number");
  }
}

void check_stop(const StopOptions& stop, const Objective& objective) {
  check_thresholds("stop.at_least", stop.at_least);
  check_thresholds("stop.below", stop.below);
  check_seconds("stop.time_budget_seconds", stop.time_budget_seconds);
  require(stop.budget_grace_seconds > 0, "stop.budget_grace_seconds", stop.budget_grace_seconds,
          "above 0");
  if (const auto& plateau = stop.plateau) {
    require(!plateau->metric.empty() || !objective.empty(), "stop.plateau.metric", plateau->metric,
            "set, since the experiment has no objective");
    require(plateau->tolerance >= 0, "stop.plateau.tolerance", plateau->tolerance, "at least 0");
    require(plateau->window >= 2, "stop.plateau.window", plateau->window, "at least 2");
    require(plateau->grace_period >= 0, "stop.plateau.grace_period", plateau->grace_period,
            "at least 0");
  }
}

void check_goals(const Experiment& experiment) {
  const ConfirmOptions& confirm = experiment.confirm;
  require(confirm.top >= 0 && confirm.top <= 1000, "confirm.top", confirm.top, "from 0 to 1000");
  require(confirm.repeats >= 1 && confirm.repeats <= 1000, "confirm.repeats", confirm.repeats,
          "from 1 to 1000");
  require(
      !experiment.objective.empty() || (confirm.top == 0 && experiment.other_objectives.empty()),
      "objective", nullptr, "set beside confirm or other_objectives");
  for (const Objective& other : experiment.other_objectives) {
    require(
        !other.empty() && other.metric != experiment.objective.metric &&
            std::ranges::count(experiment.other_objectives, other.metric, &Objective::metric) == 1,
        "a metric of other_objectives", other.metric, "a result field that no other objective has");
  }
  for (const Constraint& constraint : experiment.constraints) {
    require(!constraint.metric.empty(), "a constraint's metric", "", "the name of a result field");
    require(constraint.low <= constraint.high, "the constraint on " + in_quotes(constraint.metric),
            std::vector{constraint.low, constraint.high}, "two bounds, the lower first");
  }
}

void check_checkpoints(const CheckpointOptions& options, const Plan& plan) {
  require(options.every_iterations >= 0, "checkpoints.every_iterations", options.every_iterations,
          "at least 0");
  check_seconds("checkpoints.every_seconds", options.every_seconds);
  require(options.keep.value_or(1) >= 1, "checkpoints.keep", options.keep.value_or(1),
          "at least 1, or unset to keep all");
  const auto exports = [&](Export format) {
    return std::ranges::find(options.exports, format) != options.exports.end();
  };
  const std::string name = in_quotes(plan.experiment.trainable.name());
  const bool needs_save = options.every_iterations > 0 || options.every_seconds || options.at_end ||
                          exports(Export::Checkpoint);
  if (needs_save && !plan.abilities.saves) {
    throw InputError("checkpoints are asked for, but the trainable " + name +
                     " cannot save; override save() and restore()");
  }
  if (exports(Export::Model) && !plan.abilities.exports_model) {
    throw InputError("checkpoints.exports has Export::Model, but the trainable " + name +
                     " does not override export_model()");
  }
}

}  // namespace

std::string how_to_save(const Abilities& abilities) {
  if (abilities.is_program) {
    return R"(have the program name a directory as "checkpoint" in its RUNG lines)";
  }
  return abilities.is_function ? "pass a saver to Trial::report" : "override save() and restore()";
}

void check_plan(const Plan& plan) {
  const Experiment& experiment = plan.experiment;
  check_name(experiment.name);
  if (!plan.is_hosted && !experiment.trainable) {
    throw InputError("trainable is not set; give a function, or rung::trainable<T>(args...)");
  }
  require(experiment.num_samples >= 1 || experiment.num_samples == unlimited, "num_samples",
          experiment.num_samples, "at least 1, or rung::unlimited");
  check_goals(experiment);
  check_stop(experiment.stop, experiment.objective);
  check_checkpoints(experiment.checkpoints, plan);
  const FailureOptions& failures = experiment.failures;
  require(!failures.fail_fast || failures.max_failures == 0, "failures.max_failures",
          failures.max_failures, "0 when fail_fast is set");
  check_seconds("failures.trial_timeout_seconds", failures.trial_timeout_seconds);
  const int max_concurrent = experiment.execution.max_concurrent.value_or(1);
  require(max_concurrent >= 1, "execution.max_concurrent", max_concurrent, "at least 1, or unset");
  if (experiment.storage.resume && !plan.is_stored()) {
    throw InputError("storage.resume is set, but there is no storage.local_dir to resume from");
  }
  if (!experiment.storage.upload_dir.empty() && !plan.is_stored()) {
    throw InputError("storage.upload_dir is set, but there is no storage.local_dir to upload");
  }
  require(experiment.storage.upload_seconds > 0, "storage.upload_seconds",
          experiment.storage.upload_seconds, "above 0");
  if (std::ranges::any_of(experiment.callbacks, [](const auto& callback) { return !callback; })) {
    throw InputError("callbacks holds a null pointer");
  }
}

}  // namespace rung::detail
