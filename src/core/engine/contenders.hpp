#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "core/engine/ledger.hpp"

namespace rung::detail {

/// The ended trials that may still turn out to win: as the best, on the Pareto front, or by being
/// confirmed. Only they keep their automatic checkpoints. It follows the ledger when it is asked,
/// so a run that never saves pays nothing.
class Contenders {
 public:
  Contenders(const Experiment& experiment, const Ledger& ledger);

  /// Whether a running trial could be one of them if it ended with this result.
  bool would_admit(TrialId id, const Result& result);

  /// The trials that have lost their chance since the last call.
  std::vector<TrialId> take_beaten();
  bool is_beaten(TrialId id) const { return beaten_.contains(id); }

 private:
  void catch_up();
  void admit(TrialId id);
  void beat(TrialId id);
  bool is_ahead(TrialId other, TrialId id) const;
  /// Whether these trials, which are ahead of it, leave it no place.
  bool fill_all_places(const std::vector<TrialId>& ahead) const;

  const Experiment& experiment_;
  const Ledger& ledger_;
  std::size_t num_seen_ = 0;
  std::vector<TrialId> members_;
  /// They have no usable score, and wait for a trial that has.
  std::vector<TrialId> unscored_;
  std::set<TrialId> beaten_;
  std::vector<TrialId> newly_beaten_;
};

}  // namespace rung::detail
