#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <vector>

#include "engine/ledger.hpp"

namespace rung::detail {

/// Where programs have saved checkpoints, outside their trials' directories. Two that save to one
/// place while both run may each have taken the other's files.
class PathClaims {
 public:
  struct Claim {
    TrialId trial = 0;
    /// Its checkpoints from this index on may have come from there.
    std::int64_t first_checkpoint = 0;
  };

  /// For a running trial. Returns the claims that clash with it: those of other trials that ran at
  /// the same time, on the same path, one inside it or one that holds it.
  std::vector<Claim> add(const std::filesystem::path& path, TrialId trial, const Ledger& ledger);

 private:
  std::multimap<std::filesystem::path, Claim> claims_;
  std::size_t size_when_swept_ = 0;
};

}  // namespace rung::detail
