#include "engine/path_claims.hpp"

#include <algorithm>

namespace rung::detail {

std::vector<PathClaims::Claim> PathClaims::add(const std::filesystem::path& path, TrialId trial,
                                               const Ledger& ledger) {
  // `waiting_since` is when a trial last started or stopped running.
  const auto has_run_beside = [&](TrialId other, TrialId running) {
    return ledger.trial(other).status == TrialStatus::Running ||
           ledger.course(other).waiting_since > ledger.course(running).waiting_since;
  };
  if (claims_.size() > 2 * size_when_swept_) {
    const TrialId oldest = std::ranges::min(ledger.ids(TrialStatus::Running), {}, [&](TrialId id) {
      return ledger.course(id).waiting_since;
    });
    std::erase_if(claims_,
                  [&](const auto& entry) { return !has_run_beside(entry.second.trial, oldest); });
    size_when_swept_ = claims_.size();
  }

  std::vector<Claim> clashes;
  bool is_known = false;
  const auto consider = [&](const auto& entry) {
    const Claim& claim = entry.second;
    is_known = is_known || (claim.trial == trial && entry.first == path);
    if (claim.trial != trial && has_run_beside(claim.trial, trial)) {
      clashes.push_back(claim);
    }
  };
  for (auto inner = claims_.lower_bound(path);
       inner != claims_.end() && std::ranges::mismatch(path, inner->first).in1 == path.end();
       ++inner) {
    consider(*inner);
  }
  for (auto outer = path.parent_path(); outer.has_relative_path(); outer = outer.parent_path()) {
    const auto [first, last] = claims_.equal_range(outer);
    std::for_each(first, last, consider);
  }
  if (!is_known) {
    claims_.emplace(
        path, Claim{.trial = trial, .first_checkpoint = ledger.course(trial).next_checkpoint});
  }
  return clashes;
}

}  // namespace rung::detail
