// The controller's dealings with programs that save their checkpoints to one place.

#include "engine/controller.hpp"
#include "text/strings.hpp"

namespace rung::detail {

void Controller::claim(TrialId id, const std::filesystem::path& path) {
  const std::vector<PathClaims::Claim> clashes = claims_.add(path, id, ledger_);
  if (clashes.empty()) {
    return;
  }
  const auto error_for = [&](TrialId other) {
    return "trial " + ledger_.trial(other).name + " ran at the same time, and also saved to " +
           in_quotes(valid_utf8(path.native())) +
           ", so each may have the other's files; save checkpoints under RUNG_TRIAL_DIR";
  };
  warn({.subject = "shared path",
        .text = "trials that saved to one path have failed; save checkpoints under RUNG_TRIAL_DIR, "
                "which is each trial's own"});
  disqualify({.trial = id, .first_checkpoint = ledger_.course(id).next_checkpoint},
             error_for(clashes.front().trial));
  for (const PathClaims::Claim& clash : clashes) {
    disqualify(clash, error_for(id));
  }
  settle();
}

/// A retry would share the path again. Even a trial that has ended fails, as it may have been
/// scored on weights that it read back.
void Controller::disqualify(PathClaims::Claim claim, const std::string& error) {
  const TrialInfo& trial = ledger_.trial(claim.trial);
  if (trial.status == TrialStatus::Running) {
    if (disqualified_.try_emplace(trial.id, claim, error).second) {
      dismissed_.push_back(trial.id);
    }
  } else if (!trial.is_finished() ||
             (trial.status == TrialStatus::Terminated && !trial.checkpoints.empty())) {
    // Before the pruning: who looks up one ended trial reads on only while it has checkpoints.
    record_failure(trial.id, error, true);
  }
  while (!trial.checkpoints.empty() &&
         trial.checkpoints.back().id.index >= claim.first_checkpoint) {
    const CheckpointInfo& mixed = trial.checkpoints.back();
    record(trial.id, event::Pruned{.index = mixed.id.index, .path = mixed.path});
  }
}

bool Controller::fail_if_disqualified(TrialId id) {
  const auto entry = disqualified_.find(id);
  if (entry == disqualified_.end()) {
    return false;
  }
  const auto [claim, error] = entry->second;
  // It may have been saving meanwhile.
  disqualify(claim, error);
  disqualified_.erase(entry);
  record_failure(id, error, true);
  settle();
  return true;
}

}  // namespace rung::detail
