#include "core/engine/trial_namer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>
#include <utility>

#include "core/space/layout.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t max_default_bytes = 130;
constexpr std::size_t max_custom_bytes = 200;
constexpr std::size_t max_prefix_bytes = 40;

bool is_plain(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '-';
}

/// Ray's rule: each run of other characters becomes one `_`, and outer ones are trimmed.
void append_plain(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  bool in_run = false;
  for (const char c : text.substr(0, 4 * max_default_bytes)) {
    if (out.size() > start ? is_plain(c) || !in_run : is_plain(c) && c != '_') {
      out += is_plain(c) ? c : '_';
    }
    in_run = !is_plain(c);
  }
  while (out.size() > start && out.back() == '_') {
    out.pop_back();
  }
}

void append_tag_value(std::string& out, const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Real: {
      std::array<char, 320> digits;  // NOLINT(*-member-init): only the written part is read.
      const auto written = std::to_chars(digits.begin(), digits.end(), value.as<double>(),
                                         std::chars_format::fixed, 4);
      out.append(digits.data(), written.ptr);
      break;
    }
    case Value::Kind::Null: out += "None"; break;
    case Value::Kind::Bool: out += value.as<bool>() ? "True" : "False"; break;
    case Value::Kind::Text: append_plain(out, value.text()); break;
    default: append_plain(out, to_string(value));
  }
}

std::string lower_case(std::string text) {
  for (char& c : text) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return text;
}

/// One path component that is not hidden, and not among the store's files.
std::string made_safe(std::string_view name, std::size_t bytes) {
  constexpr std::string_view unsafe = "/\\()<>:\"|?*\x7f";
  std::string safe(cut(valid_utf8(name), bytes));
  for (char& c : safe) {
    c = static_cast<unsigned char>(c) < 0x20 || unsafe.find(c) != std::string_view::npos ? '_' : c;
  }
  return safe.starts_with('.') || lower_case(safe.substr(0, 5)) == "rung." ? '_' + safe : safe;
}

}  // namespace

std::vector<Field> varied_parameters(const Space& space, const Config& config) {
  std::vector<Field> varied;
  for (const std::string& path : SpaceAccess::layout(space).varied_paths) {
    if (const Value* value = config.find(path)) {
      varied.emplace_back(path, *value);
    }
  }
  return varied;
}

TrialNamer::TrialNamer(const Plan& plan)
    : plan_(plan),
      date_(local_date(plan.identity.created_unix_seconds)),
      has_creators_(plan.experiment.storage.trial_name_creator ||
                    plan.experiment.storage.trial_dirname_creator) {}

void TrialNamer::name(TrialId id, event::Created& created) {
  const StorageOptions& storage = plan_.experiment.storage;
  TrialInfo trial = blank_trial(plan_.identity, id);
  trial.config = created.config;
  trial.name = plan_.is_hosted ? "trial" : cut(plan_.experiment.trainable.name(), max_prefix_bytes);
  if (const Value* env = trial.config.find("env");
      env != nullptr && env->kind() == Value::Kind::Text) {
    trial.name.append("_").append(cut(env->text(), max_prefix_bytes));
  }
  trial.name.append("_").append(trial.label);
  if (storage.trial_name_creator) {
    std::string custom = storage.trial_name_creator(trial);
    trial.name = custom.empty() ? trial.name : std::move(custom);
  }
  if (storage.trial_dirname_creator) {
    created.dir_name = made_safe(storage.trial_dirname_creator(trial), max_custom_bytes);
  }
  if (created.dir_name.empty()) {
    created.dir_name = default_dir_name(trial);
  }
  if (has_creators_) {
    created.dir_name = claim(created.dir_name, trial.label);
  }
  created.name = std::move(trial.name);
}

std::string TrialNamer::default_dir_name(const TrialInfo& trial) const {
  std::string name = made_safe(trial.name, max_default_bytes);
  // Nobody browses a temporary directory, and the tag would be a third of an ask's cost.
  if (!plan_.is_stored()) {
    return name;
  }
  name += '_';
  append_integer(name, trial.id);
  char separator = '_';
  for (const std::string& path : SpaceAccess::layout(plan_.experiment.space).varied_paths) {
    const Value* value = name.size() < max_default_bytes ? trial.config.find(path) : nullptr;
    if (value != nullptr) {
      name += std::exchange(separator, ',');
      append_plain(name, std::string_view(path).substr(path.rfind('/') + 1));
      name += '=';
      append_tag_value(name, *value);
    }
  }
  const std::string_view kept = cut(name, max_default_bytes);
  std::string dated;
  dated.reserve(kept.size() + 1 + date_.size());
  dated.append(kept).append("_").append(date_);
  return dated;
}

std::string TrialNamer::claim(const std::string& dir_name, const std::string& label) {
  std::string unique = dir_name;
  for (int clashes = 0; !taken_.insert(lower_case(unique)).second; ++clashes) {
    unique.assign(dir_name).append("_").append(label);
    if (clashes > 0) {
      unique.append("_").append(std::to_string(clashes));
    }
  }
  return unique;
}

void TrialNamer::reserve(const std::string& dir_name) {
  if (has_creators_) {
    taken_.insert(lower_case(dir_name));
  }
}

}  // namespace rung::detail
