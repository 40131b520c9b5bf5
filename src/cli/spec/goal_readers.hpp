#pragma once

#include <vector>

#include "cli/spec/specification.hpp"

// The keys that say what a search is after, beyond `metric` and `mode`, and what it starts from.

namespace rung::spec {

/// From `{loss: min, latency: min}`, in the order written.
std::vector<Objective> objectives_in(const Setting& setting);
/// From a number of trials, or `{top: 3, repeats: 4}`.
ConfirmOptions confirmation_in(const Setting& setting);

void read_objectives(const Setting& setting, Specification& spec);
void read_constraints(const Setting& setting, Specification& spec);
void read_confirm(const Setting& setting, Specification& spec);

/// Reads the experiments that `warm_start` names, unless this one is resumed and has them stored.
void load_warm_start(Specification& spec);

}  // namespace rung::spec
