#include "cli/commands/eval_source.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "cli/commands/run_log.hpp"
#include "rung/analysis.hpp"
#include "rung/error.hpp"
#include "session/findings.hpp"
#include "storage/checkpoints/checkpoint_files.hpp"
#include "storage/sqlite/store_reader.hpp"

namespace rung::cli {
namespace {

bool is_there(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::exists(path, absent);
}

/// By the names alone, so that a trial's directory may have been copied out of its experiment.
/// Empty if it holds neither a checkpoint nor an export.
std::filesystem::path newest_saved_in(const std::filesystem::path& trial_dir) {
  std::string newest;
  std::error_code cause;
  for (std::filesystem::directory_iterator entry(trial_dir, cause), end; !cause && entry != end;
       entry.increment(cause)) {
    const std::string name = entry->path().filename().string();
    if (detail::is_checkpoint_name(name) &&
        std::pair(name.size(), name) > std::pair(newest.size(), newest)) {
      newest = name;
    }
  }
  if (!newest.empty()) {
    return trial_dir / newest;
  }
  for (const char* exported : {"export/checkpoint", "export/model"}) {
    if (is_there(trial_dir / exported)) {
      return trial_dir / exported;
    }
  }
  return {};
}

std::filesystem::path take_newest(const std::filesystem::path& trial_dir,
                                  const std::string& trial) {
  std::filesystem::path newest = newest_saved_in(trial_dir);
  if (newest.empty()) {
    throw InputError(fmt::format(
        "{} has saved nothing in {}; train with --checkpoint-at-end or --checkpoint-freq N", trial,
        trial_dir.string()));
  }
  print_remark(fmt::format("Taking the newest that {} has saved: {}", trial, newest.string()));
  return newest;
}

std::filesystem::path take_best(const std::filesystem::path& experiment_dir) {
  const Analysis analysis = Analysis::open(experiment_dir);
  const Objective objective =
      analysis.objective().empty() ? maximize("episode_reward_mean") : analysis.objective();
  // With only one trial there is nothing to rank, and it may have no reward to rank by yet.
  const TrialInfo& best =
      analysis.trials().size() == 1 ? analysis.trial(0) : analysis.best(objective);
  if (const CheckpointInfo* kept = detail::outcome_checkpoint(analysis, best);
      kept != nullptr && best.best_result) {
    print_remark(fmt::format("Taking the best checkpoint of the best trial ({}): {}", best.name,
                             kept->path.string()));
    return kept->path;
  }
  return take_newest(experiment_dir / best.dir_name, fmt::format("the best trial ({})", best.name));
}

}  // namespace

std::filesystem::path saved_policy_at(const std::filesystem::path& path) {
  if (!is_there(path)) {
    throw InputError(fmt::format(
        "there is no checkpoint '{}'; give the directory of a checkpoint, a trial or an experiment",
        path.string()));
  }
  std::filesystem::path saved = path;
  if (is_there(path / detail::store_file_name)) {
    saved = take_best(path);
  } else if (!is_there(path / detail::manifest_name) &&
             (is_there(path / "params.json") || !newest_saved_in(path).empty())) {
    saved = take_newest(path, "the trial");
  }
  if (is_there(saved / detail::manifest_name)) {
    if (const std::optional<std::string> damage = detail::find_checkpoint_damage(saved)) {
      throw InputError(fmt::format("the checkpoint {} is damaged: {}", saved.string(), *damage));
    }
  }
  return saved;
}

}  // namespace rung::cli
