#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "rung/trial_info.hpp"
#include "session/place_locks.hpp"

namespace rung::detail {

class Session;

/// A place outside its trial's directory that a program has saved to.
struct PathClaim {
  std::string place;
  /// How messages name it.
  std::string shown = place;
  /// Set for a linked file that trials may merely share, such as a cached download. They do if all
  /// have seen the same version.
  std::string version = {};
};

/// Where programs have saved checkpoints outside their trials' directories, in all the runs that
/// share a pool. Two trials that run at one time and save to one place may each have taken the
/// other's files, so both are disqualified. So is one that saves where another run on the machine
/// does. Any thread may use it, outside a transaction.
class PathClaims {
 public:
  void begin_attempt(Session& session, TrialId trial, const std::string& name);
  void end_attempt(Session& session, TrialId trial);
  void end_trial(Session& session, TrialId trial);
  void add(Session& session, TrialId trial, const PathClaim& claim);
  /// Once its slots are done.
  void end_run(Session& session);

 private:
  struct Use {
    std::int64_t first_checkpoint = 0;
    /// When a clash was last noted beside the place, as it was first named.
    std::filesystem::file_time_type clash_noted;
  };

  struct Party {
    bool has_run_beside(const Party& other) const;

    /// Null once its run has ended.
    std::shared_ptr<Session*> run;
    TrialId trial = 0;
    std::string name;
    /// When each attempt began and ended, by `clock_`.
    std::vector<std::pair<std::int64_t, std::int64_t>> attempts = {};
    /// Where its present attempt has saved.
    std::map<std::string, Use> places = {};
    bool has_had_company = false;
    bool has_claimed = false;
  };

  struct Entry {
    std::shared_ptr<Party> party;
    /// Its checkpoints from this index on may have come from there.
    std::int64_t first_checkpoint = 0;
    std::string version;
  };

  std::vector<Entry> entries_around(const std::filesystem::path& place) const;
  void check_other_runs(const Party& party, const std::string& place, const Use& use) const;
  void sweep();
  void note_first_claim(const Entry& entry, const PathClaim& claim);
  void settle_doubts(Session& session);

  std::mutex mutex_;
  std::int64_t clock_ = 0;
  std::map<Session*, std::shared_ptr<Session*>> runs_;
  std::map<std::pair<Session*, TrialId>, std::shared_ptr<Party>> unfinished_;
  std::vector<std::shared_ptr<Party>> running_;
  std::multimap<std::filesystem::path, Entry> entries_;
  std::size_t size_when_swept_ = 0;
  PlaceLocks locks_;

  /// A trial that never names its place may have written there all the same. These are the first
  /// claims of all trials, for as long as they are all on one place.
  std::vector<Entry> first_claims_;
  std::string first_place_;
  bool do_places_differ_ = false;
};

}  // namespace rung::detail
