#pragma once

#include <vector>

#include "engine/ledger.hpp"

namespace rung::detail {

/// Whether the options, the result or the scheduler ask for a checkpoint with this result.
bool is_checkpoint_due(const CheckpointOptions& options, const Course& course, const Result& result,
                       bool ends_trial);

/// The trial's checkpoints that retention gives up.
std::vector<event::Pruned> surplus_checkpoints(const Experiment& experiment, const Ledger& ledger,
                                               TrialId trial);

}  // namespace rung::detail
