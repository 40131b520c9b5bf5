#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "rung/analysis.hpp"

namespace rung::detail {

/// At most `most` indices below `size`, spread evenly, with the first and the last.
std::vector<std::size_t> even_places(std::size_t size, std::size_t most);

/// The trials that a page has room for, however many there are.
struct TrialChoice {
  /// A trial's row, by which the page refers to it.
  std::optional<std::size_t> row_of(TrialId id) const;

  /// In order of creation.
  std::vector<TrialId> listed = {};
  /// Those of them whose curves are drawn.
  std::set<TrialId> drawn = {};
  /// How many of the first in the ranking are sure to be listed.
  std::size_t best = 0;
};

/// Takes the best trials, and samples of the Pareto front, of those that were once the best, of the
/// failed, of the unfinished and of all.
TrialChoice choose_trials(const Analysis& analysis, std::span<const TrialId> ranking,
                          std::span<const TrialId> front);

}  // namespace rung::detail
