#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "rung/random.hpp"
#include "tools/conformance/rehearsal.hpp"

namespace rung::test {

template <class T>
T one_of(Random& random, const std::vector<T>& options) {
  return options[random.below(options.size())];
}

/// Checks what must hold of any recording, knowing nothing but its events.
class Auditor {
 public:
  explicit Auditor(std::int64_t workers) : workers_(workers) {}

  void audit(const detail::Recording& recording) {
    for (const detail::Batch& batch : recording) {
      for (const detail::Event& event : batch.events) {
        ASSERT_EQ(event.seq, ++seq_);
        see(event);
        ASSERT_LE(std::ssize(running_), workers_);
        ASSERT_FALSE(testing::Test::HasFailure()) << "at event " << seq_;
      }
    }
    EXPECT_EQ(detail::find_loose_end(recording), std::nullopt);
    EXPECT_TRUE(running_.empty());
  }

 private:
  struct Trial {
    std::int64_t step = 0;
    std::int64_t furthest = 0;
    std::int64_t base = 0;
    /// The steps of its checkpoints, by index.
    std::map<std::int64_t, std::int64_t> kept;
    std::set<std::int64_t> spare;
    bool has_ended = false;
  };

  void see(const detail::Event& event) {
    Trial& trial = trials_[event.trial];
    const auto check = detail::Overloaded{
        [&](const detail::event::Started& started) {
          EXPECT_TRUE(running_.insert(event.trial).second);
          const std::int64_t saved = trial.kept.empty() ? 0 : trial.kept.rbegin()->second;
          EXPECT_EQ(started.step, std::max(saved, trial.base));
          trial.step = started.step;
        },
        [&](const detail::event::Reported& reported) {
          EXPECT_TRUE(running_.contains(event.trial));
          EXPECT_EQ(reported.result.step(), ++trial.step);
          // The scheduler is asked about each step once, unless the step ends the trial.
          const bool is_new = trial.step > trial.furthest;
          EXPECT_TRUE(is_new ? reported.decision || reported.stop : !reported.decision);
          trial.furthest = std::max(trial.furthest, trial.step);
        },
        [&](const detail::event::Saved& saved) {
          trial.kept[saved.index] = trial.step;
          if (saved.is_spare) {
            trial.spare.insert(saved.index);
          }
        },
        [&](const detail::event::Failed& failed) {
          trial.has_ended = failed.is_final;
          running_.erase(event.trial);
        },
        [&](const detail::event::Ended& /*ended*/) {
          trial.has_ended = true;
          running_.erase(event.trial);
        },
        [&](const detail::event::Pruned& pruned) {
          EXPECT_TRUE(pruned.index != trial.kept.rbegin()->first ||
                      (trial.has_ended && trial.spare.contains(pruned.index)));
          EXPECT_FALSE(pinned_.contains({event.trial, pruned.index}));
          EXPECT_EQ(trial.kept.erase(pruned.index), 1);
        },
        [&](const detail::event::Acted& acted) {
          if (acted.action.kind == SchedulerAction::Kind::Pin) {
            pinned_.insert(*acted.action.from);
          } else if (acted.action.kind == SchedulerAction::Kind::Unpin) {
            pinned_.erase(*acted.action.from);
          } else if (const std::optional<CheckpointId>& from = acted.action.from) {
            EXPECT_TRUE(trials_[from->trial].kept.contains(from->index));
          }
        },
        [&](const detail::event::Restarted& restarted) {
          trial.base = restarted.step;
          running_.erase(event.trial);
        },
        [&](const auto& /*leaves*/) { running_.erase(event.trial); },
    };
    std::visit(check, event.what);
  }

  std::int64_t workers_;
  std::int64_t seq_ = 0;
  std::map<TrialId, Trial> trials_;
  std::set<TrialId> running_;
  std::set<CheckpointId> pinned_;
};

}  // namespace rung::test
