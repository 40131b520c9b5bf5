#include "cli/spec/trainable_choice.hpp"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "core/text/strings.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

/// Puts a file's place in front of what the library refuses.
template <class Work>
auto blamed_on(const Setting& setting, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    if (setting.is_flag) {
      throw;
    }
    refuse(setting.place, error.what());
  }
}

void check_abilities(const AnyTrainable& trainable, const Specification& spec) {
  const detail::Abilities abilities = abilities_of(trainable);
  const CheckpointOptions& options = spec.experiment.checkpoints;
  const auto exports = [&](Export format) {
    return std::ranges::count(options.exports, format) > 0;
  };
  const std::string name = detail::in_quotes(trainable.name());
  const auto check_saving = [&](bool is_asked, const char* key, const std::string& undoing) {
    if (is_asked && !abilities.saves) {
      spec.settings.find(key)->refuse("asks for checkpoints, but the trainable " + name +
                                      " cannot save; override save() and restore(), or " + undoing);
    }
  };
  check_saving(options.every_iterations > 0, "checkpoint_freq", "pass --checkpoint-freq 0");
  check_saving(options.every_seconds.has_value(), "checkpoint_secs", "leave it out");
  check_saving(options.at_end, "checkpoint_at_end", "pass --no-checkpoint-at-end");
  check_saving(exports(Export::Checkpoint), "export_formats", "leave it out");
  if (exports(Export::Model) && !abilities.exports_model) {
    spec.settings.find("export_formats")
        ->refuse("asks for a model, but " + name +
                 (spec.runs.empty() ? " is a program, which can only export its checkpoint"
                                    : " does not override export_model()"));
  }
}

AnyTrainable registered_trainable(const std::string& name, const Specification& spec,
                                  const Registry& registry) {
  const std::vector<std::string> known = registry.trainable_names();
  if (std::ranges::count(known, name) == 0) {
    spec.settings.find("run")->refuse(
        "names the unknown trainable " + detail::in_quotes(name) + "; " +
        (known.empty() ? "none is registered. Load one with --plugin, or give a program after --"
                       : detail::suggest_names(name, known, "trainables")));
  }
  AnyTrainable trainable = registry.trainable(name);
  check_abilities(trainable, spec);
  return trainable;
}

AnyTrainable with_frozen_paths(const AnyTrainable& trainable, const Specification& spec) {
  Preflight preflight = trainable.preflight();
  std::ranges::copy(spec.checkpoints_depend_on,
                    std::back_inserter(preflight.checkpoints_depend_on));
  return trainable.with_preflight(std::move(preflight));
}

}  // namespace

void load_plugins(const Specification& spec, Registry& registry) {
  for (const std::filesystem::path& library : spec.plugins) {
    blamed_on(*spec.settings.find("plugin"), [&] { registry.load_plugin(library); });
  }
}

AnyTrainable choose_trainable(const Specification& spec, const Registry& registry) {
  if (spec.runs.empty()) {
    AnyTrainable trainable =
        blamed_on(*spec.settings.find("command"), [&] { return program(spec.program); });
    check_abilities(trainable, spec);
    return with_frozen_paths(trainable, spec);
  }
  AnyTrainable trainable;
  for (const std::string& name : spec.runs) {
    trainable = registered_trainable(name, spec, registry);
  }
  return with_frozen_paths(spec.varies_run ? registry.trainable_named_by(run_key) : trainable,
                           spec);
}

}  // namespace rung::spec
