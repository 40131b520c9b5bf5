// The controller's dealings with trials whose files may be another's.

#include "core/engine/controller.hpp"

namespace rung::detail {

/// A retry would mix them again. Even a trial that has ended fails, as it may have been scored on
/// weights that it read back.
void Controller::disqualify(TrialId id, std::int64_t first_checkpoint, const std::string& error) {
  const TrialInfo& trial = ledger_.trial(id);
  if (trial.status == TrialStatus::Running) {
    const auto [entry, is_new] = disqualified_.try_emplace(id, first_checkpoint, error);
    entry->second.first = std::min(entry->second.first, first_checkpoint);
    if (is_new) {
      dismissed_.push_back(id);
    }
  } else if (!trial.is_finished() ||
             (trial.status == TrialStatus::Terminated && !trial.checkpoints.empty())) {
    // Before the pruning: who looks up one ended trial reads on only while it has checkpoints.
    record_failure(id, error, true);
  }
  while (!trial.checkpoints.empty() && trial.checkpoints.back().id.index >= first_checkpoint) {
    const CheckpointInfo& mixed = trial.checkpoints.back();
    record(id, event::Pruned{.index = mixed.id.index, .path = mixed.path});
  }
  settle();
}

bool Controller::fail_if_disqualified(TrialId id) {
  const auto entry = disqualified_.extract(id);
  if (!entry) {
    return false;
  }
  const auto& [first_checkpoint, error] = entry.mapped();
  record_failure(id, error, true);
  // It may have been saving meanwhile.
  disqualify(id, first_checkpoint, error);
  return true;
}

}  // namespace rung::detail
