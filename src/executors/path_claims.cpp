#include "executors/path_claims.hpp"

#include <algorithm>
#include <limits>

#include "process/supervision.hpp"
#include "runtime/session.hpp"
#include "store/file_tree.hpp"
#include "text/strings.hpp"

namespace rung::detail {
namespace {

constexpr std::int64_t still_running = std::numeric_limits<std::int64_t>::max();

void warn_run(Session& session, std::string subject, std::string text) {
  session.transact([&](Controller& controller, const Ledger& /*ledger*/) {
    controller.warn({.subject = std::move(subject), .text = std::move(text)});
  });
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
}

void PathClaims::end_attempt(Session& session, TrialId trial) {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Party>& party = unfinished_.at({&session, trial});
  party->attempts.back().second = ++clock_;
  std::erase(running_, party);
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
    own.first_checkpoint = ledger.course(trial).next_checkpoint;
  });
  const std::string shown = in_quotes(valid_utf8(claim.shown));
  if (!first_claimant_) {
    first_claimant_ = own.party;
    first_place_ = shown;
  }
  has_second_claimant_ = has_second_claimant_ || first_claimant_ != own.party;

  const auto disqualify = [&](const Entry& entry, const Entry& other) {
    if (Session* run = *entry.party->run) {
      run->transact([&](Controller& controller, const Ledger& /*ledger*/) {
        controller.disqualify(entry.party->trial, entry.first_checkpoint,
                              "trial " + other.party->name + " ran at the same time, and also " +
                                  "saved to " + shown + ", so each may have the other's files; " +
                                  "write each checkpoint's files under RUNG_TRIAL_DIR");
      });
    }
  };
  for (const Entry& other : entries_around(claim.place)) {
    if (other.party == own.party || !other.party->has_run_beside(*own.party)) {
      continue;
    }
    if (!claim.version.empty() && claim.version == other.version) {
      warn_run(session, "shared link",
               "the checkpoints of several trials have one file, by way of " + shown +
                   "; if each trial writes its own, write it under RUNG_TRIAL_DIR");
    } else {
      disqualify(own, other);
      disqualify(other, own);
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
  auto run = runs_.extract(&session);
  if (!run) {
    return;
  }
  const bool is_in_doubt = first_claimant_ && !has_second_claimant_ &&
                           first_claimant_->run == run.mapped() && first_claimant_->has_had_company;
  *run.mapped() = nullptr;
  std::erase_if(unfinished_, [&](const auto& entry) { return entry.first.first == &session; });
  if (is_in_doubt) {
    warn_run(session, "unclaimed path",
             "trial " + first_claimant_->name + " saved to " + first_place_ +
                 " while others ran that ended without a checkpoint; if they write there too, it "
                 "may have their files, so save checkpoints under RUNG_TRIAL_DIR");
  }
  if (runs_.empty()) {
    entries_.clear();
    first_claimant_.reset();
    has_second_claimant_ = false;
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
