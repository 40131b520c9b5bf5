#include "cli/spec/key_readers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cli/spec/keys.hpp"
#include "core/base/paths.hpp"
#include "core/space/layout.hpp"
#include "core/space/points.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/detail/upload.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

/// Nested maps give flat keys, as they do in a result.
void gather_thresholds(const Setting& map, const std::string& prefix, Value::Map& thresholds) {
  for (const auto& [key, member] : map.members()) {
    const std::string field = detail::join_path(prefix, key);
    if (key.empty() || std::ranges::count(thresholds, field, &Field::key) > 0) {
      member.refuse(key.empty() ? "names no result field" : "is given twice");
    }
    if (member.value.kind == Value::Kind::Map) {
      gather_thresholds(member, field, thresholds);
    } else if (std::isnan(member.value.scalar.number().value_or(std::nan("")))) {
      member.must_be("a number");
    } else {
      thresholds.emplace_back(field, member.value.scalar);
    }
  }
}

Value read_thresholds(const Setting& setting, std::map<std::string, double>& limits) {
  Value::Map thresholds;
  gather_thresholds(setting, "", thresholds);
  for (const Field& threshold : thresholds) {
    limits[threshold.key] = *threshold.value.number();
  }
  return Value::map(std::move(thresholds));
}

bool is_one_file_name(const std::string& name) {
  const auto is_unsafe = [](char c) { return c == '/' || static_cast<unsigned char>(c) < 0x20; };
  return name.size() <= 255 && name != "." && name != ".." && std::ranges::none_of(name, is_unsafe);
}

}  // namespace

void read_command(const Setting& setting, Specification& spec) {
  if (setting.value.items.empty()) {
    setting.must_be("a list of the program and its arguments, since no shell is involved");
  }
  for (const Setting& word : setting.items()) {
    const bool is_empty_map = word.value.kind == Value::Kind::Map && word.value.entries.empty();
    spec.program.command.push_back(is_empty_map ? "{}" : word.spelling());
  }
}

void read_plugins(const Setting& setting, Specification& spec) {
  for (const Setting& library : setting.items()) {
    spec.plugins.push_back(library.located_path());
  }
}

void read_metric_patterns(const Setting& setting, Specification& spec) {
  for (const Setting& pattern : setting.items()) {
    if (spec.program.command.empty()) {
      setting.refuse("reads the output of a program, but this experiment runs a trainable");
    }
    spec.program.metric_patterns.push_back(pattern.text());
  }
}

void read_num_samples(const Setting& setting, Specification& spec) {
  const Value& given = setting.value.scalar;
  if (given == Value("unlimited") || given == Value(unlimited)) {
    spec.experiment.num_samples = unlimited;
  } else if (given.number().value_or(1) < 1) {
    setting.must_be("at least 1, or -1 for no limit");
  } else {
    spec.experiment.num_samples = setting.integer(1, std::numeric_limits<std::int64_t>::max());
  }
}

void read_points(const Setting& setting, Specification& spec) {
  for (const Setting& point : setting.items()) {
    if (point.value.kind != Value::Kind::Map) {
      point.must_be("a map from parameters to values");
    }
    try {
      const Config config(point.value.to_value());
      if (spec.settings.find("resume") == nullptr) {
        detail::check_point_types(spec.experiment.space, config, "it");
      }
      detail::complete_point(spec.experiment.space, config, 0, "it");
      spec.experiment.points_to_evaluate.push_back(config);
    } catch (const InputError& error) {
      point.refuse(std::string("cannot be tried: ") + error.what());
    }
  }
}

void read_stop(const Setting& setting, Specification& spec) {
  spec.stop = read_thresholds(setting, spec.experiment.stop.at_least);
}

void read_stop_below(const Setting& setting, Specification& spec) {
  read_thresholds(setting, spec.experiment.stop.below);
}

void read_plateau(const Setting& setting, Specification& spec) {
  Plateau plateau;
  if (setting.value.kind != Value::Kind::Bool) {
    for (const auto& [key, option] :
         setting.members({"metric", "tolerance", "window", "grace_period"})) {
      if (key == "metric") {
        plateau.metric = option.text();
      } else if (key == "tolerance") {
        plateau.tolerance = option.amount();
      } else if (key == "window") {
        plateau.window = static_cast<int>(option.integer(2));
      } else {
        plateau.grace_period = static_cast<int>(option.integer(0));
      }
    }
  } else if (!setting.truth()) {
    return;
  }
  spec.experiment.stop.plateau = std::move(plateau);
}

void read_score_attr(const Setting& setting, Specification& spec) {
  constexpr std::size_t prefix_length = 4;
  const std::string text = setting.text();
  const bool has_prefix = text.starts_with("min-") || text.starts_with("max-");
  const std::string field = text.substr(has_prefix ? prefix_length : 0);
  if (has_prefix && field.empty()) {
    setting.must_be("a result field, with or without min- or max- in front");
  }
  spec.experiment.checkpoints.rank_by =
      text.starts_with("min-") ? minimize(field) : maximize(field);
}

void read_frozen_paths(const Setting& setting, Specification& spec) {
  const detail::Layout& layout = detail::SpaceAccess::layout(spec.experiment.space);
  for (const Setting& item : setting.items()) {
    const std::string path = item.text();
    if (!layout.may_have(path)) {
      setting.refuse(
          fmt::format("names '{}', which the config does not have; {}", path,
                      detail::suggest_names(path, layout.varied_paths, "varied parameters")));
    }
    spec.checkpoints_depend_on.push_back(path);
  }
}

void read_export_formats(const Setting& setting, Specification& spec) {
  std::vector<Export>& exports = spec.experiment.checkpoints.exports;
  for (Setting item : setting.items()) {
    // One flag may hold several, separated by commas or as a JSON list.
    std::string list = item.text();
    std::ranges::replace_if(
        list, [](char c) { return std::string_view(",[]\"'").find(c) != std::string_view::npos; },
        ' ');
    for (const std::string& word : words_in(list)) {
      if (word.empty()) {
        continue;
      }
      item.value = scalar_item(word, item.place);
      const Export format =
          item.one_of({"checkpoint", "model"}) == "model" ? Export::Model : Export::Checkpoint;
      std::erase(exports, format);
      exports.push_back(format);
    }
  }
}

void read_restore(const Setting& setting, Specification& spec) {
  if (setting.spelling().empty()) {
    return;
  }
  if (detail::is_uri(setting.text())) {
    spec.experiment.checkpoints.restore = setting.text();
    return;
  }
  spec.experiment.checkpoints.restore = setting.located_path();
  if (std::error_code absent;
      !std::filesystem::is_directory(spec.experiment.checkpoints.restore, absent)) {
    spec.obstacles.push_back(setting.says(
        fmt::format("is '{}', which is not the directory of a checkpoint", setting.text())));
  }
}

void read_name(const Setting& setting, Specification& spec) {
  spec.experiment.name = setting.text();
}

void read_local_dir(const Setting& setting, Specification& spec) {
  constexpr std::string_view file_scheme = "file://";
  const std::string written = setting.text();
  if (written.starts_with(file_scheme) && written != file_scheme) {
    spec.experiment.storage.local_dir = written.substr(file_scheme.size());
  } else if (written.find("://") == std::string::npos) {
    spec.experiment.storage.local_dir = setting.path();
  } else {
    spec.experiment.storage.upload_dir = written;
  }
}

void read_log_to_file(const Setting& setting, Specification& spec) {
  LogOptions& logs = spec.experiment.storage.logs;
  if (setting.value.kind == Value::Kind::Bool) {
    logs.stdout_file = setting.truth() ? "stdout" : "";
    logs.stderr_file = setting.truth() ? "stderr" : "";
    return;
  }
  const std::vector<Setting> names = setting.items();
  if (names.empty() || names.size() > 2) {
    setting.must_be("true, the name of a file, or a list of two names");
  }
  for (const Setting& name : names) {
    if (!is_one_file_name(name.text())) {
      name.must_be("the name of a file in the trial's directory, without '/'");
    }
  }
  logs.stdout_file = names.front().text();
  logs.stderr_file = names.back().text();
}

void read_executor(const Setting& setting, Specification& spec) {
  const std::string name = setting.one_of({"thread", "process", "inline", "slurm"});
  if (name == "slurm") {
    spec.experiment.execution.executor = Executor::Slurm;
  } else if (name != "thread") {
    spec.experiment.execution.executor = name == "inline" ? Executor::Inline : Executor::Processes;
  }
}

void read_local_mode(const Setting& setting, Specification& spec) {
  if (setting.truth()) {
    spec.experiment.execution.executor = Executor::Inline;
  }
}

void read_cluster(const Setting& setting, Specification& spec) {
  if (setting.truth()) {
    spec.experiment.execution.executor = Executor::Slurm;
  }
}

void refuse_ray_address(const Setting& setting, Specification& /*spec*/) {
  setting.refuse(
      "is refused, because rung does not join a Ray cluster. Its counterpart is --cluster, for "
      "Slurm; --ray-num-nodes emulates nodes on this machine");
}

void note_python_only(const Setting& setting, Specification& spec) {
  spec.notices.push_back(setting.says("has no meaning outside Python, and is ignored"));
}

void note_pass_criteria(const Setting& setting, Specification& spec) {
  spec.notices.push_back(
      setting.says("is the verdict of Ray's release tests, and is ignored; it stops no trial"));
}

}  // namespace rung::spec
