#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/engine/ledger.hpp"

namespace rung::detail {

/// Whether the options, the result or the scheduler ask for a checkpoint with this result.
bool is_checkpoint_due(const CheckpointOptions& options, const TrialState& state,
                       const Result& result, bool ends_trial);

/// Whether so much training is unsaved that a running trial is saved unasked.
bool is_backup_due(const CheckpointOptions& options, const TrialState& state, const Result& result);

/// Whether to save a function's step in case it returns after it. Once saving has taken much of the
/// attempt's time, that holds only for the steps at which loops tend to end.
bool may_be_last(const Result& result, double seconds_saving);

/// Whether a parameter, such as `epochs`, has this result's iteration as its value.
bool names_iteration(const Config& config, const Result& result);

/// The iteration at which the trial came to its own end, if it did.
std::optional<std::int64_t> own_length_of(const TrialInfo& trial);

/// The trial's checkpoints that retention gives up, and the spare ones that are superseded: by its
/// own later ones or, if it `is_beaten`, by other trials'.
std::vector<event::Pruned> surplus_checkpoints(const Experiment& experiment, const Ledger& ledger,
                                               TrialId trial, bool is_beaten);

}  // namespace rung::detail
