#include "cli/spec/name_template.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/paths.hpp"
#include "core/space/layout.hpp"
#include "rung/detail/suggest_names.hpp"

namespace rung::spec {
namespace {

using NamePart = std::function<std::string(const TrialInfo&)>;

NamePart fixed_part(std::string text) {
  return [held = std::move(text)](const TrialInfo& /*trial*/) { return held; };
}

/// A conditional parameter that a trial lacks leaves no text.
NamePart config_part(std::string path) {
  return [held = std::move(path)](const TrialInfo& trial) -> std::string {
    const Value* value = trial.config.find(held);
    if (value == nullptr) {
      return "";
    }
    return value->kind() == Value::Kind::Text ? value->text() : to_string(*value);
  };
}

bool may_have_path(const detail::Node& node, const std::string& path) {
  return node.path == path || (detail::paths_overlap(node.path, path) &&
                               (node.kind == detail::Node::Kind::Computed ||
                                std::ranges::any_of(node.children, [&](const detail::Node& child) {
                                  return may_have_path(child, path);
                                })));
}

NamePart placeholder_part(const std::string& name, const Setting& setting,
                          const Specification& spec) {
  if (name == "trial_id") {
    return [](const TrialInfo& trial) { return trial.label; };
  }
  if (name == "trial_name") {
    return [](const TrialInfo& trial) { return trial.name; };
  }
  if (name == "trial_number") {
    return [](const TrialInfo& trial) { return std::to_string(trial.id); };
  }
  if (name == "experiment") {
    return fixed_part(spec.experiment.name);
  }
  if (name == run_key && !spec.varies_run) {
    return fixed_part(std::filesystem::path(spec.run_of({})).filename());
  }
  const Space& space = spec.experiment.space;
  const Config example = space.sample(0);
  const bool is_parameter =
      example.contains(name) ||
      std::ranges::any_of(detail::SpaceAccess::layout(space).root.children,
                          [&](const detail::Node& node) { return may_have_path(node, name); });
  if (name.empty() || !is_parameter) {
    std::vector<std::string> known = detail::leaf_paths(example.to_value());
    known.insert(known.begin(), {"trial_id", "trial_name", "trial_number", "experiment", "run"});
    setting.refuse(fmt::format("has the unknown placeholder {{{}}}; {}", name,
                               detail::suggest_names(name, known, "placeholders")));
  }
  return config_part(name);
}

}  // namespace

NamePart read_name_template(const Setting& setting, const Specification& spec) {
  const std::string text = setting.text();
  std::vector<NamePart> parts;
  for (std::size_t next = 0; next < text.size();) {
    const std::size_t open = text.find('{', next);
    parts.push_back(fixed_part(text.substr(next, open - next)));
    if (open == std::string::npos) {
      break;
    }
    const std::size_t close = text.find('}', open);
    if (close == std::string::npos) {
      setting.refuse("has a { without its }");
    }
    parts.push_back(placeholder_part(text.substr(open + 1, close - open - 1), setting, spec));
    next = close + 1;
  }
  return [held = std::move(parts)](const TrialInfo& trial) {
    std::string name;
    for (const NamePart& part : held) {
      name += part(trial);
    }
    return name;
  };
}

}  // namespace rung::spec
