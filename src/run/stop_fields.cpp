#include "run/stop_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "core/base/result_access.hpp"
#include "core/space/survey.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"
#include "storage/layout/reserved_names.hpp"
#include "storage/remote/remote.hpp"

namespace rung::detail {
namespace {

std::vector<std::string> fields_to_stop_on(const StopOptions& stop) {
  std::vector<std::string> fields;
  for (const auto* thresholds : {&stop.at_least, &stop.below}) {
    for (const auto& threshold : *thresholds) {
      fields.push_back(threshold.first);
    }
  }
  if (stop.plateau) {
    fields.push_back(stop.plateau->metric);
  }
  std::erase_if(fields, [](const auto& key) { return key.empty() || is_automatic_field(key); });
  return fields;
}

bool has_field(const std::vector<std::string>& fields, const std::string& key) {
  return fields.empty() || std::ranges::any_of(fields, [&](const std::string& field) {
           return field.ends_with('/') ? key.starts_with(field) : key == field;
         });
}

/// On this machine or in its upload.
bool is_stored(const Experiment& experiment) {
  const StorageOptions& storage = experiment.storage;
  if (std::error_code absent;
      exists(storage.local_dir / experiment.name / store_file_name, absent)) {
    return true;
  }
  if (storage.upload_dir.empty()) {
    return false;
  }
  const std::string place = std::filesystem::path(storage.upload_dir) / experiment.name;
  return open_remote(place)->version_of(store_file_name) != FileStamp();
}

}  // namespace

void check_stop_fields(const Experiment& experiment) {
  const auto fields_of = experiment.trainable.preflight().result_fields;
  std::vector<std::string> missing = fields_to_stop_on(experiment.stop);
  if (!fields_of || missing.empty()) {
    return;
  }
  std::vector<std::string> fields;
  // One config is enough, since the others may be meant to stop on something else.
  for (const Config& config : survey(experiment.space, experiment.points_to_evaluate)) {
    fields = fields_of(config);
    std::erase_if(missing, [&](const std::string& key) { return has_field(fields, key); });
    if (missing.empty()) {
      return;
    }
  }
  // What was stored must stay resumable. The controller still warns of the field.
  if (experiment.storage.resume && is_stored(experiment)) {
    return;
  }
  const std::string& key = missing.front();
  fields.insert(fields.end(), {"training_iteration", "time_total_s"});
  const std::optional<std::string> meant = intended_name(key, fields);
  throw InputError(ErrorDetails{
      .kind = ErrorKind::UnknownKey,
      .key = "stop",
      .value = key,
      .message =
          fmt::format("a stop criterion needs {}, which {} never reports under this config{}",
                      in_quotes(key), in_quotes(experiment.trainable.name()),
                      meant ? fmt::format("; did you mean '{}'?", *meant) : "")});
}

}  // namespace rung::detail
