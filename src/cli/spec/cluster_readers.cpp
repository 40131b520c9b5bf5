#include "cli/spec/cluster_readers.hpp"

#include "cli/spec/keys.hpp"
#include "executors/slurm/srun.hpp"
#include "rung/detail/upload.hpp"
#include "rung/error.hpp"

namespace rung::spec {

void read_upload_dir(const Setting& setting, Specification& spec) {
  const std::string written = setting.spelling();
  if (written.empty()) {
    return;
  }
  std::string& dir = spec.experiment.storage.upload_dir;
  if (!dir.empty()) {
    setting.refuse("cannot go with a local_dir that is a URI, which is uploaded to already");
  }
  dir = detail::is_uri(written) ? written : setting.path().string();
}

void read_slurm_options(const Setting& setting, Specification& spec) {
  for (const auto& [name, option] : setting.members()) {
    const bool is_switch = option.value.kind == Value::Kind::Bool;
    if (is_switch && !option.truth()) {
      continue;
    }
    const std::string argument = (name.starts_with("--") ? "" : "--") + with_dashes(name) +
                                 (is_switch ? "" : '=' + option.text());
    try {
      detail::check_slurm_options({.arguments = {argument}});
    } catch (const InputError&) {
      option.refuse("is set by rung, which starts each worker as one task and reads its output");
    }
    spec.experiment.execution.slurm.arguments.push_back(argument);
  }
}

void read_queue_trials(const Setting& setting, Specification& spec) {
  if (setting.truth()) {
    spec.experiment.execution.slurm.wait_seconds.reset();
  }
}

void note_idle_cluster_keys(Specification& spec) {
  const auto note = [&](const char* key, const std::string& why) {
    if (const Setting* setting = spec.settings.active(key)) {
      spec.notices.push_back(setting->says("has no effect " + why));
    }
  };
  if (spec.experiment.execution.executor != Executor::Slurm) {
    note("queue_trials",
         "on one machine: trials always wait for their turn, and a request that can never fit is "
         "refused");
    for (const char* key :
         {"slurm_options", "slurm_wait_secs", "slurm_idle_secs", "slurm_silence_secs"}) {
      note(key, "without --cluster");
    }
  }
  if (spec.experiment.storage.upload_dir.empty()) {
    note("upload_secs", "without --upload-dir");
  }
}

}  // namespace rung::spec
