#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "rung/analysis.hpp"

namespace rung::detail {

/// So many of `size` places, spread evenly and with both ends.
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

/// It takes the best, some of the front, of the records of their time, of the failed and of the
/// unfinished, and a sample of all.
TrialChoice choose_trials(const Analysis& analysis, std::span<const TrialId> ranking,
                          std::span<const TrialId> front);

}  // namespace rung::detail
