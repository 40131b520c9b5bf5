#include "session/path_claims.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "core/text/strings.hpp"
#include "os/files/file_tree.hpp"
#include "session/session.hpp"

namespace rung::detail {
namespace {

constexpr std::int64_t still_running = std::numeric_limits<std::int64_t>::max();
constexpr const char* remedy =
    ", so each may have the other's files; write each checkpoint's files under RUNG_TRIAL_DIR";

void warn_run(Session& session, std::string subject, std::string text) {
  session.transact([&](Controller& controller, const Ledger& /*ledger*/) {
    controller.warn({.subject = std::move(subject), .text = std::move(text)});
  });
}

/// It stands for the run's programs, before they have said where they save.
std::string working_dir_place() {
  std::error_code absent;
  return std::filesystem::current_path(absent) / "*";
}

std::string clash_note(const std::string& place) { return place + ".rung_clash"; }

/// The earliest time there is, if there has been none.
std::filesystem::file_time_type last_clash(const std::string& place) {
  std::error_code absent;
  return std::filesystem::last_write_time(clash_note(place), absent);
}

}  // namespace

bool PathClaims::Party::has_run_beside(const Party& other) const {
  return std::ranges::any_of(attempts, [&](const auto& own) {
    return std::ranges::any_of(other.attempts, [&](const auto& others) {
      return own.first < others.second && others.first < own.second;
    });
  });
}

void PathClaims::begin_attempt(Session& session, TrialId trial, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Party>& party = unfinished_[{&session, trial}];
  if (!party) {
    const auto run = runs_.try_emplace(&session, std::make_shared<Session*>(&session)).first;
    party = std::make_shared<Party>(Party{.run = run->second, .trial = trial, .name = name});
  }
  party->attempts.emplace_back(++clock_, still_running);
  if (!running_.empty()) {
    party->has_had_company = running_.front()->has_had_company = true;
  }
  running_.push_back(party);
  locks_.hold(working_dir_place());
}

void PathClaims::end_attempt(Session& session, TrialId trial) {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Party>& party = unfinished_.at({&session, trial});
  party->attempts.back().second = ++clock_;
  std::erase(running_, party);
  for (const auto& [place, use] : std::exchange(party->places, {})) {
    check_other_runs(*party, place, use);
  }
}

void PathClaims::end_trial(Session& session, TrialId trial) {
  const std::scoped_lock lock(mutex_);
  unfinished_.erase({&session, trial});
}

void PathClaims::add(Session& session, TrialId trial, const PathClaim& claim) {
  const std::scoped_lock lock(mutex_);
  sweep();
  Entry own{.party = unfinished_.at({&session, trial}), .version = claim.version};
  session.transact([&](Controller& /*controller*/, const Ledger& ledger) {
    own.first_checkpoint = ledger.state(trial).next_checkpoint;
  });
  const std::string shown = in_quotes(valid_utf8(claim.shown));
  note_first_claim(own, claim);
  if (claim.version.empty()) {
    locks_.hold(claim.place);
    const Use use{.first_checkpoint = own.first_checkpoint, .clash_noted = last_clash(claim.place)};
    check_other_runs(*own.party, claim.place,
                     own.party->places.try_emplace(claim.place, use).first->second);
    if (locks_.is_held_by_another(working_dir_place())) {
      warn_run(session, "shared working directory",
               fmt::format("trial {} saved to {} while another run has programs in this working "
                           "directory; if they write there too, it may have their files, so save "
                           "checkpoints under RUNG_TRIAL_DIR",
                           own.party->name, shown));
    }
  }

  const auto disqualify = [&](const Entry& entry, const std::string& sharer) {
    if (Session* run = *entry.party->run) {
      run->transact([&](Controller& controller, const Ledger& /*ledger*/) {
        controller.disqualify(entry.party->trial, entry.first_checkpoint,
                              fmt::format("trial {} ran at the same time, and also saved to {}{}",
                                          sharer, shown, remedy));
      });
    }
  };
  for (const Entry& other : entries_around(claim.place)) {
    if (other.party == own.party || !other.party->has_run_beside(*own.party)) {
      continue;
    }
    if (!claim.version.empty() && claim.version == other.version) {
      warn_run(session, "shared link",
               fmt::format("the checkpoints of several trials have one file, by way of {}; if each "
                           "trial writes its own, write it under RUNG_TRIAL_DIR",
                           shown));
    } else {
      disqualify(own, other.party->name);
      disqualify(other, own.party->name);
    }
  }
  const auto [first, last] = entries_.equal_range(claim.place);
  const auto known =
      std::find_if(first, last, [&](const auto& entry) { return entry.second.party == own.party; });
  if (known == last) {
    entries_.emplace(claim.place, std::move(own));
  } else if (known->second.version != claim.version) {
    known->second.version.clear();
  }
}

void PathClaims::end_run(Session& session) {
  const std::scoped_lock lock(mutex_);
  const auto run = runs_.extract(&session);
  if (!run) {
    return;
  }
  settle_doubts(session);
  *run.mapped() = nullptr;
  std::erase_if(unfinished_, [&](const auto& entry) { return entry.first.first == &session; });
  if (runs_.empty()) {
    entries_.clear();
    locks_.release_all();
    first_claims_.clear();
    do_places_differ_ = false;
  }
}

void PathClaims::check_other_runs(const Party& party, const std::string& place,
                                  const Use& use) const {
  if (locks_.is_held_by_another(place)) {
    // This run may be gone, with its lock, before the other looks again.
    if (place.starts_with('/')) {
      std::ofstream(clash_note(place)) << "Two runs of rung saved here at once" << remedy << ".\n";
    }
  } else if (last_clash(place) == use.clash_noted) {
    return;
  }
  (*party.run)->transact([&](Controller& controller, const Ledger& /*ledger*/) {
    controller.disqualify(party.trial, use.first_checkpoint,
                          fmt::format("another run on this machine also saves to {}{}",
                                      in_quotes(valid_utf8(place)), remedy));
  });
}

void PathClaims::note_first_claim(const Entry& entry, const PathClaim& claim) {
  if (!claim.version.empty() || std::exchange(entry.party->has_claimed, true) ||
      do_places_differ_) {
    return;
  }
  do_places_differ_ = !first_claims_.empty() && claim.place != first_place_;
  first_place_ = claim.place;
  first_claims_.push_back(entry);
}

/// If every trial that named a place named the same, so would those have that were stopped first.
void PathClaims::settle_doubts(Session& session) {
  const std::string place = in_quotes(valid_utf8(first_place_));
  for (const Entry& entry : first_claims_) {
    const Party& party = *entry.party;
    if (do_places_differ_ || *party.run != &session || !party.has_had_company) {
      continue;
    }
    if (first_claims_.size() == 1) {
      warn_run(
          session, "unclaimed path",
          fmt::format(
              "trial {} saved to {} while others ran that ended without a checkpoint; if they "
              "write there too, it may have their files, so save checkpoints under RUNG_TRIAL_DIR",
              party.name, place));
      continue;
    }
    session.transact([&](Controller& controller, const Ledger& /*ledger*/) {
      controller.disqualify(
          party.trial, entry.first_checkpoint,
          fmt::format("all trials save to {}, and another ran at the same time{}", place, remedy));
    });
  }
}

/// Those on the place itself, inside it, and on what holds it.
std::vector<PathClaims::Entry> PathClaims::entries_around(
    const std::filesystem::path& place) const {
  std::vector<Entry> found;
  for (auto inner = entries_.lower_bound(place);
       inner != entries_.end() && is_within(inner->first, place); ++inner) {
    found.push_back(inner->second);
  }
  for (auto outer = place.parent_path(); outer.has_relative_path(); outer = outer.parent_path()) {
    for (auto [entry, last] = entries_.equal_range(outer); entry != last; ++entry) {
      found.push_back(entry->second);
    }
  }
  return found;
}

/// Drops what no trial can clash with any more.
void PathClaims::sweep() {
  if (entries_.size() <= 2 * size_when_swept_) {
    return;
  }
  std::int64_t oldest = still_running;
  for (const auto& [key, party] : unfinished_) {
    oldest = std::min(oldest, party->attempts.front().first);
  }
  std::erase_if(entries_, [&](const auto& entry) {
    return entry.second.party->attempts.back().second < oldest;
  });
  size_when_swept_ = entries_.size();
}

}  // namespace rung::detail
