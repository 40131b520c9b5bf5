#include "tools/report/trial_choice.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>

#include "session/findings.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t most_drawn_trials = 2000;
constexpr std::size_t always_drawn_best = 200;
constexpr std::size_t always_listed_best = 1000;
constexpr std::size_t most_of_a_kind = 500;
constexpr std::size_t most_listed_trials = 5000;
static_assert(most_drawn_trials + always_listed_best + (4 * most_of_a_kind) <= most_listed_trials);

/// The best, and others spread evenly over the run.
std::set<TrialId> trials_to_draw(std::span<const TrialId> ranking, std::size_t count) {
  const auto best = ranking.first(std::min(ranking.size(), always_drawn_best));
  std::set<TrialId> drawn(best.begin(), best.end());
  const std::size_t others =
      count <= most_drawn_trials ? count : most_drawn_trials - always_drawn_best;
  for (std::size_t i = 0; i < others; ++i) {
    drawn.insert(static_cast<TrialId>(i * count / others));
  }
  return drawn;
}

/// The trials that had their last result before any better one did.
std::vector<TrialId> record_holders(const Findings& findings, std::span<const TrialId> ranking) {
  const std::unique_ptr<RowReader> reader = findings.archive->reader();
  std::vector<TrialId> records;
  std::int64_t earliest = std::numeric_limits<std::int64_t>::max();
  // This trial and all after it were created after the earliest record, so few need reading.
  TrialId too_late = std::ssize(findings.trials);
  for (const TrialId id : ranking) {
    if (id >= too_late) {
      continue;
    }
    const Trail trail = find_trail(*reader, id, findings.last_seqs[static_cast<std::size_t>(id)]);
    if (trail.others.front() > earliest) {
      too_late = id;
    } else if (!trail.results.empty() && trail.results.back() < earliest) {
      earliest = trail.results.back();
      records.push_back(id);
    }
  }
  return records;
}

}  // namespace

std::vector<std::size_t> even_places(std::size_t size, std::size_t most) {
  std::vector<std::size_t> places(std::min(size, most));
  for (std::size_t i = 1; i < places.size(); ++i) {
    places[i] = i * (size - 1) / (places.size() - 1);
  }
  return places;
}

std::optional<std::size_t> TrialChoice::row_of(TrialId id) const {
  const auto found = std::ranges::lower_bound(listed, id);
  return found != listed.end() && *found == id
             ? std::optional(static_cast<std::size_t>(found - listed.begin()))
             : std::nullopt;
}

TrialChoice choose_trials(const Analysis& analysis, std::span<const TrialId> ranking,
                          std::span<const TrialId> front) {
  const std::vector<TrialInfo>& trials = analysis.trials();
  TrialChoice choice{.drawn = trials_to_draw(ranking, trials.size()),
                     .best = std::min(ranking.size(), always_listed_best)};
  if (trials.size() <= most_listed_trials) {
    for (const TrialInfo& trial : trials) {
      choice.listed.push_back(trial.id);
    }
    return choice;
  }
  std::vector<TrialId> failed;
  std::vector<TrialId> unfinished;
  for (const TrialInfo& trial : trials) {
    if (trial.status != TrialStatus::Terminated) {
      (trial.status == TrialStatus::Error ? failed : unfinished).push_back(trial.id);
    }
  }
  std::set<TrialId> listed = choice.drawn;
  const auto take_some = [&](std::span<const TrialId> ids, std::size_t most) {
    for (const std::size_t place : even_places(ids.size(), most)) {
      listed.insert(ids[place]);
    }
  };
  take_some(ranking.first(choice.best), choice.best);
  take_some(front, most_of_a_kind);
  take_some(record_holders(AnalysisAccess::findings(analysis), ranking), most_of_a_kind);
  take_some(failed, most_of_a_kind);
  take_some(unfinished, most_of_a_kind);
  choice.listed.assign(listed.begin(), listed.end());
  return choice;
}

}  // namespace rung::detail
