#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/engine/key_watch.hpp"
#include "core/engine/ledger.hpp"
#include "core/engine/stop_rules.hpp"
#include "core/engine/trial_proposer.hpp"

namespace rung::detail {

/// Everything that remembers: the ledger, the methods' observers and the rules with a history.
/// New events and stored ones take the same path through it, which is what makes a resume exact.
class Journal {
 public:
  Journal(const Plan& plan, Scheduler& scheduler, const TrialProposer& proposer);

  /// Before any replay. Events that a state already holds are kept from its method.
  void load_states(const MethodStates& states);
  void replay(const Event& event);

  void record(double time, TrialId trial, Event::What what);
  void record(MethodState searcher_state) { outbox_.states.searcher = std::move(searcher_state); }
  /// What was recorded since the caller last emptied it.
  Batch& outbox();
  const std::vector<Event>& unsent() const { return outbox_.events; }

  std::vector<Notice> take_notices();
  std::size_t notice_bytes() const { return notice_bytes_; }
  /// Whether the scheduler has observed something since the last call.
  bool take_scheduler_news() { return std::exchange(has_scheduler_news_, false); }

  Ledger& ledger() { return ledger_; }
  const Ledger& ledger() const { return ledger_; }
  const Scheduler& scheduler() const { return *scheduler_; }
  const StopRules& stop_rules() const { return stop_rules_; }
  KeyWatch& key_watch() { return key_watch_; }

 private:
  void apply(const Event& event);
  bool tell_scheduler(const Event& event, const TrialInfo& trial);
  void tell_searcher(const Event& event, const TrialInfo& trial, bool is_new_step);

  Scheduler* scheduler_;
  Ledger ledger_;
  StopRules stop_rules_;
  KeyWatch key_watch_;
  Batch outbox_;

  std::int64_t scheduler_knows_ = 0;
  bool has_scheduler_news_ = false;

  bool searcher_listens_;
  std::int64_t searcher_knows_ = 0;
  std::vector<Notice> notices_;
  std::size_t notice_bytes_ = 0;
};

}  // namespace rung::detail
